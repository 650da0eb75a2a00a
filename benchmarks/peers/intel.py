"""Intel's gaze-estimation-adas-0002 and head-pose-estimation-adas-0001, on Face Mesh's landmarks."""

import math
from pathlib import Path

import cv2
import numpy as np
import openvino

CROP_SIZE = 60
FACE_MARGIN = 1.25  # times the landmarks' box
EYE_MARGIN = 1.8  # times the distance between an eye's corners
EYE_CORNERS = [[33, 133], [362, 263]]


class IntelGaze:
    def __init__(self, models: Path) -> None:
        core, single_thread = openvino.Core(), {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY"}
        self._head, self._gaze = (
            core.compile_model(models / f"{name}.xml", "CPU", single_thread).create_infer_request()
            for name in ("head-pose-estimation-adas-0001", "gaze-estimation-adas-0002")
        )

    def estimate_gaze(self, image, points, intrinsics, head_yaw=None) -> list[float]:
        """Return a unit vector in the camera frame. `head_yaw`, if given, replaces the head-pose network."""
        corners = points[EYE_CORNERS]
        eyes = corners.mean(axis=1)
        if head_yaw is None:
            low, high = points.min(axis=0), points.max(axis=0)
            pose = self._head.infer(
                [_crop_square(image, (low + high) / 2, (high - low).max() * FACE_MARGIN, 0)]
            )
            yaw, pitch, roll = (pose[f"angle_{axis}_fc"].item() for axis in "ypr")
            roll = math.radians(roll)
        else:
            yaw, pitch, roll = -math.degrees(head_yaw), 0, math.atan2(*(eyes[1] - eyes[0])[::-1])
        left, right = (
            _crop_square(image, center, math.dist(*ends) * EYE_MARGIN, roll)
            for center, ends in zip(eyes, corners, strict=True)
        )
        angles = np.float32([[yaw, pitch, 0]])
        outputs = self._gaze.infer(
            {"left_eye_image": left, "right_eye_image": right, "head_pose_angles": angles}
        )
        x, y, z = outputs[0][0].tolist()

        # The output has y up and no roll, and its z axis is the ray from the eyes to the camera.
        cos, sin = math.cos(roll), math.sin(roll)
        gaze = np.array([cos * x + sin * y, sin * x - cos * y, -abs(z)])
        fx, fy, cx, cy = intrinsics
        u, v = (eyes.mean(axis=0) - (cx, cy)) / (fx, fy)
        off_axis = math.hypot(u, v) or 1e-12
        to_ray, _ = cv2.Rodrigues(np.array([-v, u, 0]) * math.atan(off_axis) / off_axis)
        return (to_ray @ gaze / np.linalg.norm(gaze)).tolist()


def _crop_square(image, center, size, roll):
    """Return a rotated square of an RGB image as a BGR tensor of shape (1, 3, CROP_SIZE, CROP_SIZE)."""
    cos, sin = math.cos(roll), math.sin(roll)
    linear = np.array([[cos, -sin], [sin, cos]]) * size / CROP_SIZE
    matrix = np.c_[linear, center - linear.sum(axis=1) * (CROP_SIZE - 1) / 2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(image, matrix, (CROP_SIZE, CROP_SIZE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.ascontiguousarray(crop.transpose(2, 0, 1)[None, ::-1], np.float32)
