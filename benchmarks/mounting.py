"""Gaze and eye-state error against the quantities that `lipe check` limits, on rendered drivers."""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np

from lipe import Camera, Rules, Tracker
from lipe.geometry import Array, angle_between
from lipe.process_setup import configure_process
from lipe.synthetic.script import Closure, Fixation, Script
from lipe.synthetic.sequence import Sequence

SIZE, PUPIL_DISTANCE_PX = 320, 80
PUPIL_DISTANCES_PX = (80, 60, 40, 30, 25, 20, 15)
SKIN_LEVELS = (120, 60, 30, 20, 10)
CAMERA_ANGLES_DEG = (0, 20, 30, 40, 50, 60)
NOISE_STD, JPEG_QUALITY = 2, 75
FRAME_INDICES = (1, 2, 3)  # two fixations and a closure


def create_sequence(seed: int, mount: str, head_yaw_deg: float = 0) -> Sequence:
    rng, head_yaw = np.random.default_rng(seed), math.radians(head_yaw_deg) * (-1) ** seed
    angles = np.radians(rng.uniform((-12, -20), (12, 20), (2, 2))).tolist()
    events = [
        Fixation(index, pitch, head_yaw + yaw, 0, head_yaw) for index, (pitch, yaw) in enumerate(angles)
    ]
    eyewear, light = ("glasses", "none", "none")[seed % 3], ("day", "infrared")[seed // 2 % 2]
    script = Script(4, [*events, Closure(2.5, 1)])
    return Sequence(script, seed, mount, eyewear, light, 1, (SIZE, SIZE), PUPIL_DISTANCE_PX)


def degrade_image(image: Array, size: int, gain: float, rng: np.random.Generator) -> Array:
    """Resize, scale the brightness, add sensor noise and compress."""
    pixels = cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA) * gain
    pixels = (pixels + rng.normal(0, NOISE_STD, (size, size, 1))).clip(0, 255).round().astype(np.uint8)
    return cv2.imdecode(
        cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1], cv2.IMREAD_COLOR
    )


def generate_cases(seed: int) -> Iterator[tuple[str, Array, Camera, dict]]:
    """Yield the condition, image, camera and labels of each case for one driver."""
    rng, sequence = np.random.default_rng(seed), create_sequence(seed, "column")
    for _, image, labels in map(sequence.frame, FRAME_INDICES):
        for distance_px in PUPIL_DISTANCES_PX:
            degraded = degrade_image(image, SIZE * distance_px // PUPIL_DISTANCE_PX, 1, rng)
            yield f"{distance_px} px between the pupils", degraded, sequence.camera, labels
        skin_level = np.median(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[170:200, 120:200])
        for level in SKIN_LEVELS:
            degraded = degrade_image(image, SIZE * 3 // 4, level / skin_level, rng)
            yield f"Skin level {level}", degraded, sequence.camera, labels
    for angle_deg in CAMERA_ANGLES_DEG:
        sequence = create_sequence(seed, "frontal", angle_deg)
        for _, image, labels in map(sequence.frame, FRAME_INDICES):
            degraded = degrade_image(image, SIZE * 3 // 4, 1, rng)
            yield f"Camera angle {angle_deg} degrees", degraded, sequence.camera, labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=30, help="number of rendered drivers")
    args = parser.parse_args()
    configure_process(uses_video=False)
    results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with Tracker() as tracker:
        for seed in range(9000, 9000 + args.subjects):
            for condition, image, camera, labels in generate_cases(seed):
                gaze, metrics = tracker.estimate(image, camera), results[condition]
                if labels["openness_left"] == 0:
                    visible = [value for value in gaze.openness if not math.isnan(value)] if gaze else []
                    metrics["closed"].append(max(visible, default=1) < Rules().shut_below)
                    continue
                metrics["valid"].append(gaze is not None and gaze.source == "eyes")
                if gaze is not None and gaze.source == "eyes":
                    ground_truth = np.array([labels[f"gaze_{axis}"] for axis in "xyz"])
                    metrics["error"].append(math.degrees(angle_between(np.array(gaze.vector), ground_truth)))
    print(
        "| Condition | Open eyes with a gaze | Gaze error, degrees | Closed eyes detected |\n|---|---|---|---|"
    )
    for condition, metrics in results.items():
        valid, error, closed = (np.mean(metrics[name] or math.nan) for name in ("valid", "error", "closed"))
        print(f"| {condition} | {valid:.0%} | {error:.1f} | {closed:.0%} |")


if __name__ == "__main__":
    main()
