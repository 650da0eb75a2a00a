import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lipe.models.loss import AdaptiveWingLoss

LOSS_STRATEGY = st.builds(
    AdaptiveWingLoss, st.floats(1, 20), st.floats(0.02, 1), st.floats(0.02, 1), st.floats(1, 2.5)
)


def compute_value_and_slope(loss, error):
    prediction = torch.tensor([error], dtype=torch.float64, requires_grad=True)
    value = loss(prediction, torch.zeros(1))
    value.backward()
    return value.item(), prediction.grad.item()


@given(LOSS_STRATEGY)
def test_loss_value_and_slope_are_continuous_at_theta(loss):
    below, above = (compute_value_and_slope(loss, loss.theta + step) for step in (-1e-9, 1e-9))
    assert below == pytest.approx(above, rel=1e-5)


@given(LOSS_STRATEGY, st.floats(1e-6, 2))
def test_loss_is_symmetric_in_error_sign(loss, error):
    value, slope = compute_value_and_slope(loss, error)
    assert slope > 0
    assert compute_value_and_slope(loss, -error) == (value, -slope)


def test_loss_matches_closed_form_values():
    loss = AdaptiveWingLoss(omega=14, epsilon=1, theta=0.5, n=2)
    assert compute_value_and_slope(loss, 0.0) == (0, 0)
    assert compute_value_and_slope(loss, 0.25)[0] == pytest.approx(14 * math.log(1.0625))
    assert compute_value_and_slope(loss, 1.5) == pytest.approx((14 * math.log(1.25) + 11.2, 11.2))
