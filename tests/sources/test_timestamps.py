import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipe.sources.timestamps import TimestampNormalizer


def normalize_all(timestamps):
    warnings = []
    clock = TimestampNormalizer(0.1, warnings.append)
    pairs = zip(timestamps, [*timestamps[1:], None], strict=True)
    return [clock.normalize_timestamp(index, *pair) for index, pair in enumerate(pairs)], warnings


@pytest.mark.parametrize(
    ("timestamps", "times", "expected_warning"),
    [
        ([5, 5.1, 5.25, 5.9], [5, 5.1, 5.25, 5.9], None),
        ([0, None, None, 0.3], [0, 0.1, 0.2, 0.3], None),
        ([0, 0.1, 60, 60.1], [0, 0.1, 60, 60.1], "jumps 59.900 s forward at frame 2"),
        ([7, 7.1, 0, 0.1], [7, 7.1, 7.2, 7.3], "jumps 7.100 s back at frame 2"),
        ([0, 0.1, 900, 0.3], [0, 0.1, 0.2, 0.3], "frame 2 has an outlier timestamp"),
        ([9, 9.1, 0, 9.3], [9, 9.1, 9.2, 9.3], "frame 2 has an outlier timestamp"),
        ([0, 0.1, 0.1, 0.3], [0, 0.1, 0.11, 0.3], "does not advance at frame 2"),
    ],
)
def test_normalizer_repairs_and_reports_each_fault(timestamps, times, expected_warning):
    actual_times, warnings = normalize_all(timestamps)
    assert actual_times == pytest.approx(times)
    assert [expected_warning in line for line in warnings] == ([True] if expected_warning else [])


def test_normalizer_advances_constant_timestamps_at_frame_rate():
    assert np.diff(normalize_all([3] * 20)[0])[5:] == pytest.approx(0.1)


@given(st.lists(st.none() | st.floats(-1e6, 1e6) | st.floats(0, 1), min_size=2))
def test_normalizer_output_increases_strictly_after_rounding(timestamps):
    assert (np.diff(np.round(normalize_all(timestamps)[0], 6)) > 0).all()
