"""Select FairFace's adults with sharp, open eyes for `lipe train`, and estimate their gaze with Intel's model.

    PEERS_PYTHON tools/prepare_fairface.py FAIRFACE INTEL_MODELS OUTPUT

It runs in the environment of `benchmarks/peers`, and writes the padded images and `intel.csv` to OUTPUT.
"""

import argparse
import csv
import math
import sys
from pathlib import Path

import cv2
import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks/peers"))
from intel import EYE_CORNERS, IntelGaze

MINOR_AGES = ("0-2", "3-9", "10-19")
PADDING = 48  # Pixels. The detector misses a face that fills the image.
IMAGE_SIZE = 224 + 2 * PADDING
FOCAL_LENGTH = IMAGE_SIZE / 2 / math.tan(math.radians(30))  # LIPE's default camera
INTRINSICS = (FOCAL_LENGTH, FOCAL_LENGTH, (IMAGE_SIZE - 1) / 2, (IMAGE_SIZE - 1) / 2)
UPPER_EYELIDS, LOWER_EYELIDS = [[160, 159, 158], [385, 386, 387]], [[144, 145, 153], [380, 374, 373]]
CROP_WIDTH, CROP_HEIGHT, CROP_SCALE = 96, 80, 90  # The scale is in pixels per eye distance.

MIN_APERTURE = 0.07  # Eye distances
MIN_CONTRAST = 23  # Standard deviation of the gray levels
MIN_SHARPNESS = 0.45  # Standard deviation of the Laplacian, relative to the contrast
MIN_BRIGHTNESS = 0.25  # Relative to the surrounding skin; sunglasses are darker.


def has_usable_eyes(gray, points) -> bool:
    """Return whether the eyes at `points` (478, 3) in `gray` are open, sharp and not behind dark lenses."""
    centers = points[EYE_CORNERS].mean(axis=1)
    eye_distance = math.dist(*centers)
    x, y = (centers[1] - centers[0])[:2] / math.dist(*centers[:, :2]) * eye_distance / CROP_SCALE
    linear = np.array([[x, -y], [y, x]])
    origins = centers[:, :2] - linear @ [(CROP_WIDTH - 1) / 2, (CROP_HEIGHT - 1) / 2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crops = np.float32(
        [cv2.warpAffine(gray, np.c_[linear, o], (CROP_WIDTH, CROP_HEIGHT), flags=flags) for o in origins]
    )
    eyes = crops[:, 20:60, 18:78]
    laplacian = (
        4 * eyes[:, 2:-2, 2:-2]
        - eyes[:, :-4, 2:-2]
        - eyes[:, 4:, 2:-2]
        - eyes[:, 2:-2, :-4]
        - eyes[:, 2:-2, 4:]
    )
    contrast = eyes.std(axis=(1, 2))
    brightness = crops[:, 28:52, 28:68].mean(axis=(1, 2)) / (1 + np.percentile(crops, 90, axis=(1, 2)))
    apertures = np.linalg.norm((points[UPPER_EYELIDS] - points[LOWER_EYELIDS]).mean(axis=1)[:, :2], axis=1)
    return bool(
        apertures.min() > MIN_APERTURE * eye_distance
        and contrast.mean() > MIN_CONTRAST
        and (laplacian.std(axis=(1, 2)) / (contrast + 3)).mean() > MIN_SHARPNESS
        and brightness.mean() > MIN_BRIGHTNESS
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fairface", type=Path, help="contains train/ and train_labels.csv")
    parser.add_argument("intel_models", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--count", type=int, default=15_000, help="number of faces (default %(default)s)")
    args = parser.parse_args()
    with (args.fairface / "train_labels.csv").open() as file:
        names = [row["file"] for row in csv.DictReader(file) if row["age"] not in MINOR_AGES]
    mesh, intel = FaceMesh(static_image_mode=True, refine_landmarks=True), IntelGaze(args.intel_models)
    args.output.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in names:
        bgr = cv2.copyMakeBorder(cv2.imread(str(args.fairface / name)), *[PADDING] * 4, cv2.BORDER_REPLICATE)
        rgb = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
        if not (faces := mesh.process(rgb).multi_face_landmarks):
            continue
        points = np.array([(point.x, point.y, point.z) for point in faces[0].landmark]) * IMAGE_SIZE
        if has_usable_eyes(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), points):
            output_name = name.replace("/", "_")
            cv2.imwrite(str(args.output / output_name), bgr, [cv2.IMWRITE_JPEG_QUALITY, 95])
            rows.append(
                [output_name, *np.round(intel.estimate_gaze(rgb, points[:, :2], INTRINSICS, None), 5)]
            )
            if len(rows) == args.count:
                break
    with (args.output / "intel.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["image", "gaze_x", "gaze_y", "gaze_z"], *rows])


if __name__ == "__main__":
    main()
