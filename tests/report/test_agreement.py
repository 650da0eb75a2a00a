from collections import Counter

import pytest

from lipe.driver.zones import UNKNOWN, Zone
from lipe.report.agreement import compare_glances, compute_kappa
from lipe.report.spans import Span

ROAD, LAP, MIRROR = Zone("road", kind="road"), Zone("lap"), Zone("mirror", kind="driving")
GLANCES = [Span(0, 10, ROAD), Span(10, 14, LAP), Span(14, 16, UNKNOWN), Span(16, 40, ROAD)]


def test_kappa_matches_hand_calculation():
    # Observed agreement 0.7, chance agreement 0.5.
    confusion = Counter({("yes", "yes"): 20, ("yes", "no"): 5, ("no", "yes"): 10, ("no", "no"): 15})
    assert compute_kappa(confusion) == pytest.approx(0.4)


@pytest.mark.parametrize("confusion", [{}, {("road", "road"): 5}])
def test_kappa_is_undefined_with_one_label(confusion):
    assert compute_kappa(Counter(confusion)) is None


def test_comparison_covers_only_coded_time():
    reference = [Span(4, 10, ROAD), Span(10, 11, LAP), Span(11, 14, MIRROR), Span(14, 20, ROAD), Span(20, 30)]
    metrics = compare_glances(GLANCES, reference).compute_metrics()
    assert (metrics["compared_s"], metrics["share"]) == (16, 11 / 16)
    assert metrics["kappa"] == pytest.approx((11 * 16 - 124) / (256 - 124))
    assert metrics["off_road_kappa"] == pytest.approx((14 * 16 - 136) / (256 - 136))
    assert metrics["confusion_s"]["mirror"] == {"road": 0, "mirror": 0, "lap": 3, "unknown": 0}
    assert metrics["disagreements"] == [
        {"start_s": 11, "end_s": 14, "reference": "mirror", "zone": "lap"},
        {"start_s": 14, "end_s": 16, "reference": "road", "zone": "unknown"},
    ]


def test_pooled_agreement_sums_time_and_names_sources():
    pooled = compare_glances(GLANCES, [Span(8, 11, ROAD)], "a.csv")
    pooled.add(compare_glances(GLANCES, [Span(7, 12, LAP)], "b.csv"))
    metrics = pooled.compute_metrics()
    assert (metrics["compared_s"], metrics["share"]) == (8, 0.5)
    assert [row["source"] for row in metrics["disagreements"]] == ["b.csv", "a.csv"]
