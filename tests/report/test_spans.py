from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lipe.report.spans import Span, intersect_spans, measure_coverage, merge_adjacent, subtract_spans

LIMIT_S = 30


@st.composite
def draw_spans(draw):
    edges = sorted(draw(st.sets(st.integers(0, LIMIT_S))))
    return [Span(start, end) for start, end in pairwise(edges) if draw(st.booleans())]


def list_seconds(spans):
    return [second for span in spans for second in range(span.start_s, span.end_s)]


@given(draw_spans(), draw_spans())
def test_span_operations_match_set_operations(first, second):
    first_seconds, second_seconds = set(list_seconds(first)), set(list_seconds(second))
    assert list_seconds(intersect_spans(first, second)) == sorted(first_seconds & second_seconds)
    assert list_seconds(subtract_spans(first, second)) == sorted(first_seconds - second_seconds)
    merged = merge_adjacent(first)
    assert list_seconds(merged) == sorted(first_seconds)
    assert len(merged) == sum(second - 1 not in first_seconds for second in first_seconds)


@given(draw_spans())
def test_coverage_counts_seconds_in_each_interval(spans):
    expected = np.isin(np.arange(LIMIT_S), list_seconds(spans)).reshape(-1, 3).sum(axis=1)
    np.testing.assert_allclose(measure_coverage(np.arange(0, LIMIT_S + 1, 3), spans), expected)
