"""Random eye crops from stored examples: misplaced, behind spectacles, and through a poor camera.

Lengths are in eye distances and intensities in [0, 1]. Everything runs on the device of the batch.
"""

import torch
from torch import Tensor
from torch.nn import functional

from lipe.face.eye_crops import CROP_SCALE, CROP_SIZE
from lipe.face.landmarks import IRIS_POINT_COUNT
from lipe.training.eyes.examples import STORED_SCALE, STORED_SIZE

SHIFT_STD = (0.04, 0.06)  # The mesh misplaces an eye vertically when it takes a spectacle rim for the eyelid.
# For closed eyes and for others. A slit that is too blurred to show an iris is therefore read as closed, since a
# missed closure costs more than a missed glance.
BLUR_PROBABILITIES = (0.6, 0.2)
SCALE_STD, ROTATION_STD = 0.1, 0.08
FINGER_PROBABILITY = 0.08


def augment_eyes(crops: Tensor, points: Tensor, is_closed: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return network inputs (N, 1, 32, 40), their landmarks (N, 76, 2), and which eyes were occluded (N,).

    Args:
        crops: uint8 (N, 80, 96).
        points: (N, 76, 2) in the eye's frame.
        is_closed: (N,), boolean.
    """
    sampler = _Sampler(len(crops), crops.device)
    pupil_x, pupil_y = points[:, -IRIS_POINT_COUNT].float().T.reshape(2, *sampler.shape)
    x, y, points = _jitter(sampler, points)
    half_width, half_height = (side / 2 / STORED_SCALE for side in STORED_SIZE)
    grid = torch.stack([x[:, 0] / half_width, y[:, 0] / half_height], -1)
    images = functional.grid_sample(crops[:, None] / 255, grid, padding_mode="border", align_corners=False)
    images = _add_spectacles(sampler, images, x, y)
    images, is_veiled = _occlude(sampler, images, x, y)
    images, is_covered = _add_fingers(sampler, images, x - pupil_x, y - pupil_y)
    occluded = is_veiled | is_covered
    is_blurred = sampler.draw_uniform(0, 1) < torch.where(is_closed, *BLUR_PROBABILITIES).view(sampler.shape)
    return _degrade(sampler, _relight(sampler, images), is_blurred), points, occluded


class _Sampler:
    """Draws one random value (N, 1, 1, 1) for each image of a batch."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.shape, self.device = (count, 1, 1, 1), device

    def draw_uniform(self, low: float, high: float) -> Tensor:
        return torch.empty(self.shape, device=self.device).uniform_(low, high)

    def draw_normal(self, mean: float, std: float) -> Tensor:
        return torch.empty(self.shape, device=self.device).normal_(mean, std)

    def draw_flag(self, probability: float) -> Tensor:
        return torch.empty(self.shape, device=self.device).bernoulli_(probability)

    def draw_field(self, cell_count: int, like: Tensor) -> Tensor:
        """Return smooth unit noise with `cell_count` cells a side, in the shape of `like`."""
        cells = torch.randn(len(like), 1, cell_count, cell_count, device=self.device)
        return functional.interpolate(cells, like.shape[2:], mode="bilinear", align_corners=True)


def _jitter(sampler: _Sampler, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return x and y in the eye's frame of each pixel of a crop, and `points` in that crop."""
    strength = sampler.draw_uniform(0.2, 1.3)
    dx, dy = (strength * sampler.draw_normal(0, std) for std in SHIFT_STD)
    scale = (strength * sampler.draw_normal(0, SCALE_STD)).exp()
    angle = strength * sampler.draw_normal(0, ROTATION_STD)
    cos, sin = scale * angle.cos(), scale * angle.sin()
    u, v = ((torch.arange(side, device=sampler.device) + (1 - side) / 2) / CROP_SCALE for side in CROP_SIZE)
    px, py = points[:, None, :, :1] - dx, points[:, None, :, 1:] - dy
    moved = torch.cat([cos * px + sin * py, cos * py - sin * px], -1) / scale**2
    return cos * u - sin * v[:, None] + dx, sin * u + cos * v[:, None] + dy, moved[:, 0]


def _add_spectacles(sampler: _Sampler, images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Draw a reflection, an upper and a lower rim, and the glints of an infrared lamp."""
    brightness = images.mean((2, 3), keepdim=True)
    scenery = images.roll(1, 0).flip(2, 3) * torch.sigmoid(8 * sampler.draw_field(4, images) - 3)
    images = images + sampler.draw_flag(0.2) * sampler.draw_uniform(0, 1.2) * brightness * scenery
    for direction, probability, nearest in ((-1, 0.3, 0.0), (1, 0.15, 0.03)):
        half_thickness = sampler.draw_uniform(0.07, 0.2) ** 2
        distance = nearest + half_thickness + sampler.draw_uniform(0, 0.2)
        curve = (
            direction * (distance - sampler.draw_uniform(0, 0.9) * x * x) + sampler.draw_normal(0, 0.07) * x
        )
        rim = torch.sigmoid((half_thickness - (y - curve).abs()) * 200) * sampler.draw_flag(probability)
        tone = sampler.draw_uniform(0.05, 0.6) + 1.3 * sampler.draw_flag(0.15)
        images = images.lerp(tone * brightness, rim)
    has_glints = sampler.draw_flag(0.2)
    for _ in range(2):
        squared = (x - sampler.draw_normal(0, 0.18)) ** 2 + (y - sampler.draw_normal(-0.05, 0.15)) ** 2
        images = (
            images + has_glints * 1.5 * (1 - squared / sampler.draw_uniform(0.015, 0.08) ** 2).relu() ** 2
        )
    return images


def _occlude(sampler: _Sampler, images: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Cover a few eyes with glare, a dark lens or another object, and veil a few more so that they still show."""
    radius = (x / sampler.draw_uniform(0.3, 0.6)) ** 2 + (y / sampler.draw_uniform(0.17, 0.45)) ** 2
    mask = ((1.3 - radius) * sampler.draw_uniform(1.5, 8)).clamp(0, 1)
    occluded = sampler.draw_flag(0.04)
    opacity = torch.where(
        occluded > 0, sampler.draw_uniform(0.82, 1.02), sampler.draw_flag(0.06) * sampler.draw_uniform(0, 0.6)
    )
    cover = sampler.draw_uniform(-0.4, 1.4).clamp(0.02, 1) * (1 + 0.04 * sampler.draw_field(4, images))
    cover = cover + sampler.draw_flag(0.1) * sampler.draw_uniform(0, 0.25) * torch.randn_like(images)
    return images.lerp(cover, mask * opacity.clamp(max=1)), occluded.flatten() > 0


def _add_fingers(sampler: _Sampler, images: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Draw up to two fingers on a few crops, over the pupil or clear of the iris. The pupil is at the origin."""
    has_fingers, is_covered = sampler.draw_flag(FINGER_PROBABILITY), sampler.draw_flag(0.6)
    radius, angle, side = (
        sampler.draw_uniform(0.1, 0.17),
        sampler.draw_normal(0, 0.7),
        2 * sampler.draw_flag(0.5) - 1,
    )
    across, along = side * (angle.cos() * x + angle.sin() * y), angle.sin() * x - angle.cos() * y
    # The center of the first fingertip is `distance` from the pupil, unless the finger extends past it.
    distance = torch.where(
        is_covered > 0,
        (radius + 0.01) * sampler.draw_uniform(0, 1),
        radius + sampler.draw_uniform(0.14, 0.25),
    )
    bearing, extension = sampler.draw_uniform(0, 1.57), sampler.draw_flag(0.4)
    across = across - distance * torch.where(extension > 0, 1, bearing.sin())
    along = along + distance * bearing.cos() - extension * sampler.draw_uniform(0.3, 0.7)
    skin = images.mean((2, 3), keepdim=True) * sampler.draw_normal(0.25, 0.3).exp()
    sharpness, darkening, slope = (
        sampler.draw_uniform(4, 25),
        sampler.draw_uniform(0, 0.4),
        sampler.draw_normal(0, 0.12),
    )
    for offset, length, is_drawn in (
        (2 * radius, sampler.draw_normal(0.1, 0.2), has_fingers * sampler.draw_flag(0.7)),
        (0, 0, has_fingers),
    ):
        level = torch.hypot(across - offset, (along - length).relu()) / radius
        shading = 1 - darkening * level.clamp(max=1) ** 3 + slope * (across - offset) / radius
        images = images.lerp(skin * shading, torch.sigmoid((1 - level) * sharpness * 2) * is_drawn)
    return images, (has_fingers * is_covered).flatten() > 0


def _relight(sampler: _Sampler, images: Tensor) -> Tensor:
    shading = sampler.draw_uniform(0, 0.35) * sampler.draw_field(3, images)
    shadow = sampler.draw_flag(0.15) * torch.sigmoid(6 * sampler.draw_field(5, images))
    images = images * (shading - shadow * sampler.draw_uniform(0, 1)).exp()
    return images.clamp(0.002, 1) ** sampler.draw_normal(0, 0.25).exp()


def _degrade(sampler: _Sampler, images: Tensor, is_blurred: Tensor) -> Tensor:
    """Blur or sharpen, then expose, add noise and quantize."""
    for weight in (
        torch.where(is_blurred, 1, sampler.draw_uniform(-0.6, 0.6)),
        is_blurred * sampler.draw_uniform(0, 1),
    ):
        padded = functional.pad(images, (1, 1, 1, 1), mode="replicate")
        rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
        blurred = (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9
        images = images.lerp(blurred, weight)
    images = images * sampler.draw_uniform(0.45, 1.1) ** 2
    noise = torch.randn_like(images) * sampler.draw_uniform(0, 1) + 0.5 * sampler.draw_field(16, images)
    noise_std = images.std((2, 3), keepdim=True) * 0.35 * sampler.draw_uniform(0, 1) ** 3
    return (255 * (images + noise * noise_std)).clamp(0, 255).round()
