"""Labelled time intervals. Every sequence of spans in this package is sorted and disjoint."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from lipe.driver.glance_segmenter import Movement
from lipe.driver.zones import UNKNOWN, Zone
from lipe.geometry import Array

MIN_OVERLAP_S = 1e-6
"""A shorter overlap is rounding error."""


class Span(NamedTuple):
    """A glance, a correction or, without a zone, an interval to analyze."""

    start_s: float
    end_s: float
    zone: Zone = UNKNOWN
    movement: Movement | None = None
    is_corrected: bool = False

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


def sum_durations(spans: Iterable[Span]) -> float:
    """Return the total duration in seconds."""
    return sum((span.duration_s for span in spans), 0.0)


def find_overlaps(spans: Sequence[Span], window: Span) -> slice:
    """Return the indices of the spans that overlap `window`."""
    return slice(
        bisect_right(spans, window.start_s + MIN_OVERLAP_S, key=attrgetter("end_s")),
        bisect_left(spans, window.end_s - MIN_OVERLAP_S, key=attrgetter("start_s")),
    )


def clip_span(span: Span, window: Span) -> Span:
    """Return the part of `span` inside `window`, which it must overlap."""
    if window.start_s <= span.start_s and span.end_s <= window.end_s:
        return span
    return span._replace(start_s=max(span.start_s, window.start_s), end_s=min(span.end_s, window.end_s))


def intersect_spans(spans: Sequence[Span], windows: Iterable[Span]) -> list[Span]:
    """Return the parts of `spans` inside `windows`."""
    return [clip_span(span, window) for window in windows for span in spans[find_overlaps(spans, window)]]


def subtract_spans(spans: Iterable[Span], windows: Sequence[Span]) -> Iterator[Span]:
    """Yield the parts of `spans` outside `windows`."""
    for span in spans:
        for window in windows[find_overlaps(windows, span)]:
            if window.start_s > span.start_s + MIN_OVERLAP_S:
                yield span._replace(end_s=window.start_s)
            span = span._replace(start_s=window.end_s)
        if span.duration_s > MIN_OVERLAP_S:
            yield span


def merge_adjacent(spans: Iterable[Span]) -> list[Span]:
    """Join each run of contiguous spans that have the same zone."""
    merged: list[Span] = []
    for span in spans:
        if merged and merged[-1].zone == span.zone and span.start_s - merged[-1].end_s <= MIN_OVERLAP_S:
            first = merged.pop()
            movement, is_corrected = first.movement or span.movement, first.is_corrected or span.is_corrected
            span = Span(first.start_s, span.end_s, span.zone, movement, is_corrected)
        merged.append(span)
    return merged


def measure_coverage(times: Array, spans: Sequence[Span]) -> Array:
    """Return the seconds that `spans` cover in each of the `len(times) - 1` intervals between `times`."""
    if not spans:
        return np.zeros(len(times) - 1)
    edges = np.array([(span.start_s, span.end_s) for span in spans])
    totals = np.concatenate([[0], np.cumsum(edges[:, 1] - edges[:, 0])])
    return np.diff(np.interp(times, edges.ravel(), np.repeat(totals, 2)[1:-1]))
