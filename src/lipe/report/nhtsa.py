"""Acceptance criteria modelled on NHTSA's visual-manual guidelines of 2013."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from lipe.driver.sample import TIME_TOLERANCE_S

LONG_GLANCE_S = 2.0
MAX_LONG_GLANCE_PERCENT = 15
LIMITS = {"long_glance_share": MAX_LONG_GLANCE_PERCENT / 100, "mean_glance_s": 2.0, "total_s": 12.0}
PANEL_SIZE, MIN_PASS_COUNT = 24, 21
MAX_MISSING_FRACTION = 0.2
"""With more of a task missing, there is no verdict. This limit is LIPE's: the guidelines have none."""

type Criteria = dict[str, dict[str, Any]]
"""For each key of `LIMITS`: `value`, `limit` and `met`."""


class PanelVerdict(NamedTuple):
    """The result of one task over all participants."""

    participant_count: int
    evaluated_count: int
    """Participants with a result."""
    required_count: int
    """Participants that must meet each criterion."""
    met_counts: dict[str, int]
    verdict: Literal["pass", "fail", "undecided"]


def count_long_glances(absences_s: Sequence[float]) -> int:
    """Count the durations over `LONG_GLANCE_S`."""
    return sum(duration_s > LONG_GLANCE_S + TIME_TOLERANCE_S for duration_s in absences_s)


def evaluate_criteria(absences_s: Sequence[float]) -> Criteria:
    """Compare one participant's absences from the road during one task with `LIMITS`."""
    count, total_s, long_count = len(absences_s), sum(absences_s, 0.0), count_long_glances(absences_s)
    allowed_count = math.ceil(count * MAX_LONG_GLANCE_PERCENT / 100)
    values = {
        "long_glance_share": long_count / max(count, 1),
        "mean_glance_s": total_s / max(count, 1),
        "total_s": total_s,
    }
    criteria: Criteria = {
        name: {"value": values[name], "limit": limit, "met": values[name] <= limit + TIME_TOLERANCE_S}
        for name, limit in LIMITS.items()
    }
    criteria["long_glance_share"] |= {
        "met": long_count <= allowed_count,
        "count": long_count,
        "allowed_count": allowed_count,
    }
    return criteria


def evaluate_panel(results: Sequence[Criteria | None]) -> PanelVerdict:
    """Apply the 21-of-24 rule, or the same proportion to a larger panel. None is a participant without a result.

    The verdict is "undecided" if the missing results, including those of a panel under 24, could change it.
    """
    panel_size = max(len(results), PANEL_SIZE)
    required_count = math.ceil(panel_size * MIN_PASS_COUNT / PANEL_SIZE)
    evaluated = [criteria for criteria in results if criteria]
    met_counts = {name: sum(criteria[name]["met"] for criteria in evaluated) for name in LIMITS}
    lowest_count, missing_count = min(met_counts.values()), panel_size - len(evaluated)
    verdict: Literal["pass", "fail", "undecided"] = "undecided"
    if lowest_count >= required_count:
        verdict = "pass"
    elif lowest_count + missing_count < required_count:
        verdict = "fail"
    return PanelVerdict(len(results), len(evaluated), required_count, met_counts, verdict)
