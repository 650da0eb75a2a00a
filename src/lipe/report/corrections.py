"""A coder's zone labels: reading them, and applying them to glances and frames."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from lipe.driver.glance_segmenter import MIN_GLANCE_S
from lipe.driver.sample import Measurement, TimedSamples, validate_sample
from lipe.driver.zones import ELSEWHERE, EYES_SHUT, TURNED_AWAY, UNKNOWN, Zone
from lipe.errors import InputError, WarningHandler
from lipe.filesystem.paths import PathName
from lipe.report.span_table import SpanTable, find_named_zone, read_span_table
from lipe.report.spans import Span, find_overlaps, intersect_spans, merge_adjacent, subtract_spans

SNAP_DISTANCE_S = MIN_GLANCE_S / 2
"""A correction's edge moves this far to meet a glance's edge or the next correction, so no sliver is left."""


def list_labels(zones: Sequence[Zone]) -> list[Zone]:
    """Return the zones that a glance can have, given the monitor's `zones`."""
    return [*zones, ELSEWHERE, TURNED_AWAY, EYES_SHUT, UNKNOWN]


@dataclass(frozen=True)
class LabelFile:
    """A table of `start_s,end_s,zone`: corrections, or a reference."""

    table: SpanTable
    spans: list[Span]
    """Sorted and disjoint. Where rows overlap, the later row has won."""

    def validate_range(self, recording: Span, name: object, on_warning: WarningHandler) -> None:
        """Raise `InputError` if a row is outside `recording`, the time range of the source `name`."""
        for index in range(len(self.table.spans)):
            self.table.validate_range(index, recording, name)
        self.table.warn_if_converted(on_warning)


def read_labels(path: PathName, zones: Sequence[Zone], allow_overlap: bool = True) -> LabelFile:
    """Read a corrections or reference file, whose zones must be in `list_labels(zones)`.

    Raises:
        InputError: A row is invalid or, without `allow_overlap`, contradicts an earlier row.
    """
    table, labels = read_span_table(path, ["zone"]), list_labels(zones)
    spans: list[Span] = []
    for index, row in enumerate(table.spans):
        name = table.get_text("zone", index)
        if (zone := find_named_zone(name, labels)) is None:
            names = ", ".join(label.name for label in labels)
            raise InputError(f"{table.locate_row(index)}: zone is {name!r:.60}, which is not one of {names}")
        row, overlaps = row._replace(zone=zone), find_overlaps(spans, row)
        for other in [] if allow_overlap else intersect_spans(spans, [row]):
            if other.zone != zone and other.duration_s > MIN_GLANCE_S:
                raise InputError(
                    f"{table.locate_row(index)}: {zone.name} overlaps an earlier row's {other.zone.name} "
                    f"from {other.start_s:.10g} s, but a reference has one zone at a time"
                )
        spans[overlaps] = _sort_spans([row, *subtract_spans(spans[overlaps], [row])])
    return LabelFile(table, spans)


def snap_corrections(corrections: Sequence[Span], glances: Sequence[Span]) -> list[Span]:
    """Return `corrections` with their edges moved by up to `SNAP_DISTANCE_S`, clipped to the recording."""
    edges = [glances[0].start_s, *(glance.end_s for glance in glances)]

    def snap_time(time_s: float) -> float:
        index = bisect_left(edges, time_s)
        nearest = min(edges[max(index - 1, 0) : index + 1], key=lambda edge: abs(edge - time_s))
        is_inside = edges[0] < time_s < edges[-1]
        return time_s if is_inside and abs(nearest - time_s) >= SNAP_DISTANCE_S else nearest

    snapped = []
    for span, following in pairwise([*corrections, Span(math.inf, math.inf)]):
        end_s = following.start_s if following.start_s - span.end_s < SNAP_DISTANCE_S else span.end_s
        snapped.append(span._replace(start_s=snap_time(span.start_s), end_s=snap_time(end_s)))
    return [span for span in snapped if span.duration_s > 0]


def find_changes(corrections: Sequence[Span], glances: Sequence[Span]) -> list[Span]:
    """Return the parts of `corrections` that differ from `glances`."""
    return [
        Span(part.start_s, part.end_s, row.zone, part.movement if row.zone.off_road else None, True)
        for row in corrections
        for part in intersect_spans(glances, [row])
        if part.zone != row.zone
    ]


def apply_changes(changes: Sequence[Span], glances: Sequence[Span]) -> list[Span]:
    """Return `glances` with the zones of `changes`."""
    return merge_adjacent(_sort_spans([*changes, *subtract_spans(glances, changes)]))


def correct_eyelids(
    frames: TimedSamples, changes: Sequence[Span], glances: Sequence[Span], blink_s: float
) -> Iterator[tuple]:
    """Yield `frames` with the eyes closed where `changes` add `eyes_shut`, and open where they remove it.

    `glances` are the uncorrected ones. A glance in `eyes_shut` starts `blink_s` after the eyes close.
    """
    overrides = [change for change in changes if change.zone == EYES_SHUT]
    for closure in (glance for glance in glances if glance.zone == EYES_SHUT):
        for change in intersect_spans(changes, [closure]):
            onset_s = blink_s if change.start_s == closure.start_s else 0.0
            overrides.append(change._replace(start_s=change.start_s - onset_s))
    cursor = SpanCursor(_sort_spans(overrides))
    for time_s, sample, speed_kmh in frames:
        if zone := cursor.advance(time_s):
            openness = 0.0 if zone == EYES_SHUT else math.nan if zone == UNKNOWN else 1.0
            sample = Measurement(None, validate_sample(sample).head, openness)
        yield time_s, sample, speed_kmh


class SpanCursor:
    """Looks up the zones of `spans` at increasing times."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._remaining = [Span(math.inf, math.inf), *reversed(spans)]

    def advance(self, time_s: float) -> Zone | None:
        """Move to `time_s`, and return the zone of the span there, if there is one."""
        while self._remaining[-1].end_s <= time_s:
            self._remaining.pop()
        span = self._remaining[-1]
        return span.zone if span.start_s <= time_s else None


def _sort_spans(spans: Sequence[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: span.start_s)
