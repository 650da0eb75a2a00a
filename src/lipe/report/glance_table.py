"""The table of glances. Its first three columns are the corrections format."""

from collections.abc import Iterator
from typing import Any

from lipe.driver.sample import TIME_TOLERANCE_S
from lipe.report.analysis import DriveAnalysis, Section
from lipe.report.spans import find_overlaps

GLANCE_COLUMNS = {
    "start_s": ".3f",
    "end_s": ".3f",
    "zone": "s",
    "duration_s": ".3f",
    "kind": "s",
    "movement": "s",
    "absence": "d",
    "corrected": "d",
    "clipped": "d",
    "full_duration_s": ".3f",
}


def encode_glances(analysis: DriveAnalysis, section: Section) -> Iterator[list[Any]]:
    """Yield the values of `GLANCE_COLUMNS` for each glance in `section`, which is a part of `analysis`."""
    absence_numbers = {
        glance.start_s: number for number, absence in enumerate(section.absences, 1) for glance in absence
    }
    for glance in section.glances:
        whole = analysis.glances[
            min(find_overlaps(analysis.glances, glance).start, len(analysis.glances) - 1)
        ]
        yield [
            glance.start_s,
            glance.end_s,
            glance.zone.name,
            glance.duration_s,
            glance.zone.kind,
            glance.movement,
            absence_numbers.get(glance.start_s),
            int(glance.is_corrected),
            int(whole.duration_s - glance.duration_s > TIME_TOLERANCE_S),
            whole.duration_s,
        ]
