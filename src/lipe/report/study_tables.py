"""The schemas and rows of a study's tables, and its page. A trial is one participant's performance of one task."""

from collections.abc import Iterator, Sequence
from typing import Any

from lipe.filesystem.paths import PathName
from lipe.report import metrics, nhtsa
from lipe.report.agreement import Agreement
from lipe.report.analysis import DriveAnalysis, Section
from lipe.report.corrections import list_labels
from lipe.report.glance_table import GLANCE_COLUMNS
from lipe.report.page import round_floats, write_page
from lipe.report.spans import Span, intersect_spans, sum_durations

type Row = dict[str, Any]

_KEY_COLUMNS = {"participant": "s", "task": "s"}
_DURATION_COLUMNS = {
    "count": "d",
    "total_s": ".3f",
    "mean_s": ".3f",
    "longest_s": ".3f",
    "per_minute": ".3f",
    "share": ".4f",
}
MET_COLUMNS = {
    "long_glance_share": "long_glances_met",
    "mean_glance_s": "mean_glance_met",
    "total_s": "total_met",
}
"""Column names by NHTSA criterion."""
TABLE_COLUMNS = {
    "tasks.csv": {
        **_KEY_COLUMNS,
        "source": "path",
        **dict.fromkeys(
            ["start_s", "end_s", "duration_s", "slow_s", "unknown_speed_s", "corrected_s"], ".3f"
        ),
        **{f"off_road_{name}": spec for name, spec in _DURATION_COLUMNS.items()},
        "long_glance_count": "d",
        **dict.fromkeys(
            ["long_glance_share", "road_centre_share", "data_loss_share", "missing_share"], ".4f"
        ),
        **dict.fromkeys([*MET_COLUMNS.values(), "all_met"], "d"),
        "no_verdict_reason": "s",
    },
    "zones.csv": {
        **_KEY_COLUMNS,
        "zone": "s",
        **_DURATION_COLUMNS,
        "head_movements": "d",
        "eye_movements": "d",
        "kind": "s",
    },
    "glances.csv": {**_KEY_COLUMNS, **GLANCE_COLUMNS},
    "verdicts.csv": {
        "task": "s",
        **dict.fromkeys(["participants", "evaluated", "required", *MET_COLUMNS.values()], "d"),
        "verdict": "s",
    },
    "agreement.csv": {
        "source": "path",
        "compared_s": ".3f",
        "share": ".4f",
        "kappa": ".4f",
        "off_road_kappa": ".4f",
    },
}
PAGE_NAME = "study.html"


def encode_trial(analysis: DriveAnalysis, task: Span, section: Section) -> Row:
    """Return the measured columns of `tasks.csv` for `section`, the analyzed part of `task`."""
    values = section.metrics
    off_road, criteria = values["off_road"], values["nhtsa"]
    long_count = nhtsa.count_long_glances([sum_durations(absence) for absence in section.absences])
    recorded_s = sum_durations(intersect_spans([task], [analysis.recording]))
    return {
        "start_s": task.start_s,
        "end_s": task.end_s,
        "duration_s": section.duration_s,
        "slow_s": max(recorded_s - section.duration_s, 0.0),
        "corrected_s": sum_durations(intersect_spans(analysis.changes, section.glances)),
        **{f"off_road_{name}": off_road[name] if off_road else None for name in _DURATION_COLUMNS},
        "long_glance_count": long_count if off_road else None,
        "long_glance_share": long_count / len(section.absences) if section.absences else None,
        "road_centre_share": values["road_centre_share"],
        "data_loss_share": values["data_loss"]["share"],
        "missing_share": values["data_loss"]["missing_share"],
        **{column: int(criteria[name]["met"]) if criteria else None for name, column in MET_COLUMNS.items()},
        "all_met": int(all(criterion["met"] for criterion in criteria.values())) if criteria else None,
        "no_verdict_reason": values["no_verdict_reason"],
    }


def encode_zones(analysis: DriveAnalysis, section: Section) -> Iterator[Row]:
    """Yield the measured columns of `zones.csv` for every zone, so that a mean over participants includes zeros."""
    has_zones = section.metrics["off_road"] is not None
    for zone in list_labels(analysis.monitor.zones):
        values = section.metrics["zones"].get(zone.name) or metrics.summarize_zone([], section.duration_s)
        is_measured = has_zones or zone.kind == "unknown"
        yield {"zone": zone.name, "kind": zone.kind} | (values if is_measured else dict.fromkeys(values))


def encode_verdict(task: str, results: Sequence[nhtsa.Criteria | None]) -> Row:
    """Return the row of `verdicts.csv` for the participants' `results` in `task`."""
    panel = nhtsa.evaluate_panel(results)
    return {
        "task": task,
        "participants": panel.participant_count,
        "evaluated": panel.evaluated_count,
        "required": panel.required_count,
        **{column: panel.met_counts[name] for name, column in MET_COLUMNS.items()},
        "verdict": panel.verdict,
    }


def write_study_page(
    path: PathName,
    title: str,
    trials: Sequence[tuple[Row, Sequence[Row]]],
    verdicts: Sequence[Row],
    agreement: Agreement | None,
    min_speed_kmh: float | None,
) -> None:
    """Write the page from each trial's rows of `tasks.csv` and `zones.csv`, the verdicts and the pooled agreement."""
    data = {
        "title": title,
        "minSpeedKmh": min_speed_kmh,
        "limits": nhtsa.LIMITS | {"missing_share": nhtsa.MAX_MISSING_FRACTION},
        "trials": [
            row
            | {"zones": [[zone["zone"], zone["kind"], zone["total_s"]] for zone in zones if zone["count"]]}
            for row, zones in trials
        ],
        "verdicts": verdicts,
        "agreement": agreement.compute_metrics() if agreement else None,
    }
    write_page(path, "study.html", round_floats(data))
