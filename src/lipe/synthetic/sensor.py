"""A camera's optics and sensor: blur, tone curve, noise and sharpening."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from lipe.geometry import Array

CONTRAST_PIVOT = 0.4  # The output level that does not depend on gamma
HEADROOM = 2.0  # Radiance is clipped at this multiple of white, before the tone curve.
LOG_EXPOSURES = {
    "dark": (-1.9, 0.5),
    "sun": (0.3, 0.4),
    "day": (0, 0.3),
    "infrared": (0, 0.3),
}  # Mean and std


@dataclass(frozen=True)
class Sensor:
    """The parameters that convert radiance to an 8-bit image."""

    exposure: float  # 1 exposes the face correctly.
    blur_sigma: float  # Pixels
    motion_blur: Array  # Pixels in x and y
    highlight_rolloff: float
    gamma: float
    black_level: float  # 0 to 1
    sharpening: float
    noise_std: float  # In 8-bit levels
    is_gray: bool

    @classmethod
    def sample(cls, rng: Generator, light_type: str) -> Sensor:
        """Sample a sensor for `light_type`, including defocus and motion blur."""
        uniform, is_dark = rng.uniform, light_type == "dark"
        return cls(
            exposure=np.exp(rng.normal(*LOG_EXPOSURES[light_type])),
            blur_sigma=uniform(0.8, 1.5) if rng.random() < 0.15 else uniform(0.3, 0.75),
            motion_blur=rng.normal(0, 2.2, 2) * (rng.random() < (0.3 if is_dark else 0.08)),
            highlight_rolloff=uniform(0, 0.5),
            gamma=uniform(0.45, 0.8),
            black_level=max(0, rng.normal(0, 0.03)),
            sharpening=max(0, uniform(-0.8, 0.9)),
            noise_std=uniform(2, 6) if is_dark else np.exp(uniform(-1, 1.4)),
            is_gray=light_type == "infrared" or rng.random() < 0.08,
        )

    @classmethod
    def sample_in_focus(cls, rng: Generator, light_type: str) -> Sensor:
        """Sample a sensor without defocus or motion blur, which is gray only in infrared."""
        sensor = cls.sample(rng, light_type)
        blur_sigma = float(np.clip(sensor.blur_sigma, 0.55, 0.75))
        return replace(
            sensor, motion_blur=np.zeros(2), blur_sigma=blur_sigma, is_gray=light_type == "infrared"
        )

    def capture_image(self, radiance: Array, rng: Generator) -> Array:
        """Convert linear float32 RGBA `radiance` to a uint8 RGB image, with noise from `rng`."""
        radiance = cv2.cvtColor(radiance, cv2.COLOR_RGBA2GRAY if self.is_gray else cv2.COLOR_RGBA2RGB)
        radiance = cv2.GaussianBlur(radiance, (0, 0), self.blur_sigma)
        if self.motion_blur.any():
            radiance = cv2.filter2D(radiance, -1, _build_motion_kernel(self.motion_blur))
        # A square root and a lookup table are much faster than a power per pixel.
        image = cv2.convertScaleAbs(cv2.sqrt(radiance), alpha=255 * np.sqrt(self.exposure / HEADROOM))
        image = cv2.LUT(image, self._build_tone_table())
        noise = rng.standard_normal(image.shape[:2], np.float32)
        if not self.is_gray:
            chroma_noise = rng.standard_normal((len(image) // 4, image.shape[1] // 4, 3), np.float32)
            noise = cv2.merge([noise] * 3) + cv2.resize(0.6 * chroma_noise, image.shape[1::-1])
        image = cv2.addWeighted(image, 1, noise, self.noise_std, 0, dtype=cv2.CV_8U)
        if self.sharpening:
            blurred = cv2.GaussianBlur(image, (5, 5), 1.2)
            image = cv2.addWeighted(image, 1 + self.sharpening, blurred, -self.sharpening, 0)
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if self.is_gray else image

    def _build_tone_table(self) -> Array:
        levels, rolloff = HEADROOM * np.linspace(0, 1, 256) ** 2, self.highlight_rolloff
        curve = (levels * (1 + 0.8 * rolloff) / (1 + rolloff * levels)) ** self.gamma
        curve *= CONTRAST_PIVOT ** (0.5 - self.gamma)
        return (255 * np.minimum(self.black_level + (1 - self.black_level) * curve, 1)).astype(np.uint8)


def _build_motion_kernel(motion: Array) -> Array:
    radius = int(np.abs(motion).max() / 2) + 1
    x, y = np.rint(radius + np.outer(motion, np.linspace(-0.5, 0.5, 32))).astype(int)
    kernel = np.zeros((2 * radius + 1,) * 2, np.float32)
    np.add.at(kernel, (y, x), 1 / len(x))
    return kernel
