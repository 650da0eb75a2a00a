import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipe.gaze.filters import FILTERS, ExponentialMovingAverage, OneEuroFilter, create_filter

streams = st.lists(st.tuples(st.floats(-1, 1), st.floats(1e-3, 1)), min_size=1, max_size=30)


def apply_filter(low_pass, stream, start_s=0.0):
    times = start_s + np.cumsum([step for _, step in stream])
    return [low_pass.update([value], time_s)[0] for (value, _), time_s in zip(stream, times, strict=True)]


def test_one_euro_matches_reference_output(real_data):
    rows = np.loadtxt(real_data / "one-euro-ground-truth.csv", delimiter=",", skiprows=1)
    low_pass = OneEuroFilter(1, 0.1, 1)
    assert [low_pass.update([noisy], time_s)[0] for time_s, _, noisy, _ in rows] == pytest.approx(
        rows[:, 3], abs=1e-4
    )


def test_one_euro_matches_analytic_step():
    # With a step of 1 / (2 pi) s, a cutoff f has the weight f / (1 + f). The speed is half of 2 pi, so f = 1 + pi.
    assert apply_filter(OneEuroFilter(1, 1, 1), [(0, 1), (1, 1 / math.tau)])[1] == pytest.approx(
        (1 + math.pi) / (2 + math.pi)
    )


@given(st.sampled_from(list(FILTERS)), streams)
def test_filter_starts_at_first_value_never_overshoots_and_is_time_invariant(name, stream):
    values, output = [value for value, _ in stream], apply_filter(create_filter(name), stream)
    assert output[0] == values[0]
    assert min(values) - 1e-12 <= min(output) <= max(output) <= max(values) + 1e-12
    assert apply_filter(create_filter(name), stream, 1000) == pytest.approx(output, abs=1e-6)


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_ema_time_constant_is_independent_of_frame_rate(rate):
    output = apply_filter(ExponentialMovingAverage(0.1), [(0, 1)] + [(1, 1 / rate)] * (rate // 10))
    assert output[-1] == pytest.approx(1 - 1 / math.e)


def test_one_euro_reduces_noise_and_follows_step():
    noise = np.random.default_rng(0).normal(0, 0.01, 100)
    output = apply_filter(
        create_filter("one-euro"), [(value, 1 / 30) for value in [*noise, 0.35, 0.35, 0.35]]
    )
    assert np.std(output[20:100]) < noise.std() / 2
    assert output[-1] > 0.9 * 0.35


@pytest.mark.parametrize("rate", [5, 10, 30, 60])
def test_one_euro_follows_small_step_at_any_frame_rate(rate):
    output = apply_filter(create_filter("one-euro"), [(0, 1)] + [(math.radians(6), 1 / rate)] * (rate // 5))
    assert math.degrees(output[-1]) > 4
