import pytest

from lipe.report.nhtsa import evaluate_criteria, evaluate_panel

MET, LONG_TOTAL, LONG_MEAN = evaluate_criteria([1]), evaluate_criteria([1] * 13), evaluate_criteria([3])


@pytest.mark.parametrize(("count", "allowed_count"), [(1, 1), (6, 1), (7, 2), (20, 3), (21, 4), (100, 15)])
def test_long_glance_limit_is_rounded_up(count, allowed_count):
    for long_count in range(allowed_count, min(allowed_count + 1, count) + 1):
        criteria = evaluate_criteria([2.1] * long_count + [2.0] * (count - long_count))
        assert criteria["long_glance_share"]["met"] == (long_count == allowed_count)


@pytest.mark.parametrize(("absences_s", "is_met"), [([], True), ([2.0] * 6, True), ([2.01] * 6, False)])
def test_mean_and_total_limits_are_inclusive(absences_s, is_met):
    criteria = evaluate_criteria(absences_s)
    assert criteria["mean_glance_s"]["met"] == criteria["total_s"]["met"] == is_met


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ([MET] * 21 + [LONG_TOTAL] * 3, "pass"),
        ([MET] * 20 + [LONG_TOTAL] * 4, "fail"),
        ([MET] * 18 + [LONG_TOTAL] * 3 + [LONG_MEAN] * 3, "pass"),  # Each criterion is counted separately.
        ([MET] * 21 + [None] * 3, "pass"),
        ([MET] * 20 + [None] * 4, "undecided"),
        ([MET] * 8, "undecided"),
        ([LONG_TOTAL] * 3, "undecided"),
        ([LONG_TOTAL] * 4, "fail"),
        ([MET] * 42 + [LONG_TOTAL] * 6, "pass"),
        ([MET] * 41 + [LONG_TOTAL] * 7, "fail"),
    ],
)
def test_panel_needs_21_of_24_for_each_criterion(results, verdict):
    assert evaluate_panel(results).verdict == verdict
