"""The Adaptive Wing loss (Wang, Bo and Fuxin 2019), adapted to signed angles."""

import math

import torch
from torch import Tensor, nn

from lipe.errors import ConfigurationError


class AdaptiveWingLoss(nn.Module):
    """`omega * ln(1 + |error / epsilon| ** n)` below `theta`, and its tangent line above.

    The published exponent depends on a heatmap's value. Here `n` is constant, so the loss is symmetric.

    Args:
        omega: Scale of the loss.
        epsilon: Scale of the error, in the inputs' unit. The default is 3 degrees in radians.
        theta: Error at which the loss becomes linear. The default is 4 degrees in radians.
        n: Exponent, at least 1.

    Raises:
        ConfigurationError: A parameter is out of range.
    """

    def __init__(
        self,
        omega: float = 14.0,
        epsilon: float = math.radians(3),
        theta: float = math.radians(4),
        n: float = 1.6,
    ) -> None:
        super().__init__()
        if min(omega, epsilon, theta) <= 0 or n < 1:
            raise ConfigurationError(
                f"omega, epsilon and theta must be positive and n at least 1, got {omega=}, {epsilon=}, {theta=}, {n=}"
            )
        self.omega, self.epsilon, self.theta, self.n = omega, epsilon, theta, n
        power = (theta / epsilon) ** n
        self.slope = omega * n * power / (theta * (1 + power))
        self.intercept = self.slope * theta - omega * math.log1p(power)

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        """Return the mean loss over all elements of `prediction - target`."""
        error = (prediction - target).abs()
        logarithmic = self.omega * torch.log1p((error / self.epsilon) ** self.n)
        return torch.where(error < self.theta, logarithmic, self.slope * error - self.intercept).mean()
