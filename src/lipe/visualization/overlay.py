"""Drawing the tracker's and the monitor's results on a frame."""

import math
from typing import TYPE_CHECKING

import cv2
import numpy as np

from lipe.camera import Camera
from lipe.face.landmarks import EYE_CORNERS, LOWER_EYELIDS, PUPILS, UPPER_EYELIDS
from lipe.geometry import Array, vector_from_angles
from lipe.imaging.frame import Frame
from lipe.imaging.orientation import Size, get_pixel_transform
from lipe.results import Gaze

if TYPE_CHECKING:
    from lipe.driver.records import Status

type Color = tuple[int, int, int]
WHITE, GREEN, AMBER, RED, BLUE = (
    (255, 255, 255),
    (70, 230, 110),
    (255, 190, 40),
    (220, 30, 30),
    (110, 190, 255),
)
BACKGROUND = (24, 24, 24)
MAX_CANVAS_SIDE, MIN_CANVAS_SIDE = 1920, 240
BLANK_SIZE = (640, 480)
RAY_LENGTH_M = 0.15
NOSE_TIP = 4
SUBPIXEL_BITS = 4
EYE_OUTLINES = [
    [left, *upper, right, *lower[::-1]]
    for (left, right), upper, lower in zip(EYE_CORNERS, UPPER_EYELIDS, LOWER_EYELIDS, strict=True)
]


class Overlay:
    """Draws frames on canvases of one size, as a video requires. The first frame sets the size."""

    def __init__(self) -> None:
        self._size: Size | None = None
        self._patches: Array | None = None

    def draw_frame(
        self, frame: Frame, gaze: Gaze | None, camera: Camera | None, status: Status | None = None
    ) -> Array:
        """Return a new RGB image of `frame` with `gaze` and `status`. `camera` is the one that measured `gaze`."""
        size = frame.image.size if frame.image else BLANK_SIZE
        self._size = self._size or _get_canvas_size(size)
        scale = min(self._size[0] / size[0], self._size[1] / size[1])
        fitted_size = max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
        to_canvas = get_pixel_transform(size, fitted_size)
        if frame.image:
            canvas = frame.image.warp(np.linalg.inv(to_canvas)[:2], fitted_size)
        else:
            canvas = np.zeros((fitted_size[1], fitted_size[0], 3), np.uint8)
        if fitted_size != self._size:
            canvas = np.pad(
                canvas, [(0, self._size[1] - fitted_size[1]), (0, self._size[0] - fitted_size[0]), (0, 0)]
            )
        ui_scale = max(min(self._size) / 480, 0.7)
        if gaze is None or gaze.state == "A":  # State B has no patches, so the previous ones stay.
            self._patches = gaze.patches if gaze else None
        if gaze is not None and not gaze.is_frozen and camera is not None:
            _draw_face(canvas, gaze, camera, to_canvas, ui_scale)
        if self._patches is not None:
            _draw_patches(canvas, self._patches, ui_scale)
        _draw_label(canvas, _format_gaze(frame, gaze), 0, ui_scale)
        if status is not None:
            _draw_status(canvas, status, ui_scale)
        return canvas


def _get_canvas_size(size: Size) -> Size:
    """Scale `size` into the range of canvas sides, and round up to even numbers for H.264."""
    scale = min(max(1, MIN_CANVAS_SIDE / min(size)), MAX_CANVAS_SIDE / max(size))
    width, height = (
        max(2 * math.ceil(round(side_length * scale) / 2), MIN_CANVAS_SIDE) for side_length in size
    )
    return width, height


def _format_gaze(frame: Frame, gaze: Gaze | None) -> str:
    if gaze is None:
        return "no face" if frame.image else "no image"
    if gaze.is_frozen:
        return "frozen image"
    if gaze.source == "head":
        return "eyes not readable"
    pitch, yaw = round(math.degrees(gaze.pitch)), round(math.degrees(gaze.yaw))
    return f"pitch {pitch:+d}  yaw {yaw:+d} deg"


def _draw_face(canvas: Array, gaze: Gaze, camera: Camera, to_canvas: Array, ui_scale: float) -> None:
    def draw_polylines(points: Array, color: Color, width: float, closed: bool = False) -> None:
        fixed_point = np.clip(points @ to_canvas[:2, :2].T + to_canvas[:2, 2], -1e4, 1e4) * 2**SUBPIXEL_BITS
        thickness = max(round(width * ui_scale), 1)
        cv2.polylines(
            canvas, list(fixed_point.astype(np.int32)), closed, color, thickness, cv2.LINE_AA, SUBPIXEL_BITS
        )

    def draw_rays(starts: Array, direction: Array, length: float, color: Color) -> None:
        origin = np.array(gaze.head.position)
        near, far = camera.project([origin, origin + direction * min(length, origin[2] / 2)])
        ends = starts + far - near
        draw_polylines(np.stack([starts, ends], axis=1), color, 2)
        draw_polylines(np.stack([ends, ends], axis=1), color, 6)

    classes = np.array(gaze.eye_classes)
    draw_polylines(gaze.landmarks[EYE_OUTLINES][classes != "occluded"], WHITE, 0.5, closed=True)
    draw_rays(
        gaze.landmarks[[NOSE_TIP]], vector_from_angles(gaze.head.pitch, gaze.head.yaw), RAY_LENGTH_M / 3, BLUE
    )
    if gaze.source == "eyes":
        pupils = gaze.landmarks[PUPILS][(classes != "occluded") & (classes != "closed")]
        draw_rays(pupils, np.array(gaze.vector), RAY_LENGTH_M, GREEN)


def _draw_patches(canvas: Array, patches: Array, ui_scale: float) -> None:
    """Draw the eye patches, enlarged, in the bottom left corner."""
    scale, gap = round(6 * ui_scale), round(4 * ui_scale)
    side_length = scale * patches.shape[-1]
    corner = canvas[-side_length - 2 * gap :, : len(patches) * (side_length + gap) + gap]
    corner[:] = BACKGROUND
    for index, patch in enumerate(patches):
        left = gap + index * (side_length + gap)
        corner[gap:-gap, left : left + side_length] = (
            (255 * patch).repeat(scale, 0).repeat(scale, 1)[..., None]
        )


def _draw_status(canvas: Array, status: Status, ui_scale: float) -> None:
    learning = status.learning and status.zone != "eyes_shut"
    color = WHITE if learning else GREEN if status.on_road else AMBER
    _draw_label(canvas, "learning the road" if learning else status.zone, 1, ui_scale, color)
    for row, alert in enumerate(reversed(status.alerts), 2):
        _draw_label(canvas, alert.upper(), row, ui_scale, WHITE, RED)
    if status.alerts:
        cv2.rectangle(canvas, (0, 0), (canvas.shape[1] - 1, canvas.shape[0] - 1), RED, round(8 * ui_scale))


def _draw_label(
    canvas: Array, text: str, row: int, ui_scale: float, color: Color = WHITE, background: Color = BACKGROUND
) -> None:
    text, font = text.replace("_", " "), (cv2.FONT_HERSHEY_SIMPLEX, 0.6 * ui_scale)
    height, margin, thickness = round(28 * ui_scale), round(8 * ui_scale), round(ui_scale)
    (width, _), _ = cv2.getTextSize(text, *font, thickness)
    canvas[row * height : (row + 1) * height, : width + 2 * margin] = background
    cv2.putText(canvas, text, (margin, (row + 1) * height - margin), *font, color, thickness, cv2.LINE_AA)
