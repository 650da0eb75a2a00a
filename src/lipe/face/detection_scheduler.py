"""Detection passes: which detector runs on which part of the frame, and how often."""

import enum
import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lipe.errors import ConfigurationError
from lipe.face.detector import FULL_RANGE, SHORT_RANGE, DetectorConfig
from lipe.face.rotated_rect import RotatedRect

type NormalizedBox = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the frame."""

DRIVER_REGIONS: dict[str, NormalizedBox] = {
    "largest": (0, 0, 1, 1),
    "left": (0, 0, 0.5, 1),
    "right": (0.5, 0, 1, 1),
}
ROLL_ANGLES = [math.radians(degrees) for degrees in (50, -50, 100, -100)]  # A detector tolerates about 30.
TILE_FRACTION = 0.45  # Of the search region's longer side.
TILE_STRIDE = 0.8  # Maximum distance between tile centers, in tile sizes.
# Pixels. A smaller tile adds only faces with less than 15 pixels between the pupils, which give no usable gaze.
MIN_TILE_SIZE = 320
LOCAL_ROI_SCALE = 3.0  # Size of the ROI around a known position, in face widths.


class PassType(enum.Enum):
    SHORT_RANGE = enum.auto()
    FULL_RANGE = enum.auto()
    ROTATED = enum.auto()
    TILED = enum.auto()


# A stream detects a near face within 0.2 s and a distant face within 0.5 s.
PASS_INTERVALS_S = {
    PassType.SHORT_RANGE: 0.155,
    PassType.FULL_RANGE: 0.455,
    PassType.ROTATED: 0.45,
    PassType.TILED: 0.95,
}
# Extra delay of full-range passes while the short-range pass detects a face that the mesh rejects (occlusion).
FULL_RANGE_BACKOFF_S = 1.5

# While a face is tracked, short-range passes scan the search region for other faces once per period.
SCAN_PERIOD_S = 0.99
SINGLE_PASS_SCAN_PERIOD_S = 1.49  # A scan without tiles finds a face on its first pass.
MIN_SCAN_INTERVAL_S = 0.16
# The short-range detector finds faces down to about a seventh of its ROI, so a small tracked face needs tiles.
SCAN_TILE_SCALE = 7.0  # Tracked face widths.
MIN_SCAN_TILE_FRACTION, MAX_SCAN_TILE_FRACTION = 1 / 3, 0.8  # Of the search region's longer side.


class DetectionPass(NamedTuple):
    detector: DetectorConfig
    roi: RotatedRect


type PassTable = Mapping[PassType, Sequence[DetectionPass]]


@dataclass
class _PassState:
    due_s: float
    run_count: int = 0


class DetectionScheduler:
    """Spreads the passes of one search, which starts at `start_s`, over the frames of a stream."""

    def __init__(self, start_s: float) -> None:
        # Slower passes start later, so that a brief track loss runs only the short-range detector.
        self._pass_states = {
            pass_type: _PassState(start_s + (interval_s - PASS_INTERVALS_S[PassType.SHORT_RANGE]))
            for pass_type, interval_s in PASS_INTERVALS_S.items()
        }
        self._is_backing_off = False

    def pop_due_passes(self, table: PassTable, time_s: float) -> Iterator[tuple[PassType, DetectionPass]]:
        """Yield the next pass of each type that is due at `time_s`, and reschedule that type."""
        for pass_type, passes in table.items():
            if not passes:
                continue
            state = self._pass_states[pass_type]
            detection_pass = passes[state.run_count % len(passes)]
            is_delayed = self._is_backing_off and state.run_count and detection_pass.detector == FULL_RANGE
            if time_s >= state.due_s + (FULL_RANGE_BACKOFF_S if is_delayed else 0):
                state.due_s, state.run_count = time_s + PASS_INTERVALS_S[pass_type], state.run_count + 1
                yield pass_type, detection_pass

    def record_result(self, pass_type: PassType, face_count: int) -> None:
        """Start or end the full-range backoff after a short-range pass."""
        if pass_type is PassType.SHORT_RANGE:
            self._is_backing_off = face_count > 0


class ScanScheduler:
    """Schedules the passes that run while a face is tracked.

    They use only the short-range detector, because loading the full-range one would evict the landmarker.
    """

    def __init__(self) -> None:
        self._due_s = self._last_s = -math.inf
        self._run_count = 0

    def is_due(self, time_s: float, has_challenger: bool) -> bool:
        """Return whether a pass is due. A challenge must be renewed within `SCAN_PERIOD_S`."""
        return time_s >= self._due_s or (has_challenger and time_s >= self._last_s + SCAN_PERIOD_S)

    def pop_pass(
        self,
        search_rect: RotatedRect,
        tracked_roi: RotatedRect,
        challenger_roi: RotatedRect | None,
        time_s: float,
    ) -> DetectionPass:
        """Return the next pass over `search_rect`, or one around `challenger_roi`, and schedule the next."""
        self._last_s = time_s
        if challenger_roi:
            self._due_s = time_s + SCAN_PERIOD_S / 2
            return create_local_pass(challenger_roi)
        rois = [search_rect.expand_to_square()]
        tile_size = max(SCAN_TILE_SCALE * tracked_roi.width, MIN_SCAN_TILE_FRACTION * rois[0].width)
        if tile_size < MAX_SCAN_TILE_FRACTION * rois[0].width:
            rois += create_tiles(search_rect, tile_size)
        roi = rois[self._run_count % len(rois)]
        period_s = SCAN_PERIOD_S if len(rois) > 1 else SINGLE_PASS_SCAN_PERIOD_S
        self._due_s = time_s + max(period_s / len(rois), MIN_SCAN_INTERVAL_S)
        self._run_count += 1
        camera_roll = round(tracked_roi.angle / (math.pi / 2)) * math.pi / 2
        return DetectionPass(SHORT_RANGE, roi._replace(angle=camera_roll))


def parse_driver_region(driver: str | NormalizedBox) -> NormalizedBox:
    """Return the search region of the `driver` option. Raises `ConfigurationError` if it is invalid."""
    match DRIVER_REGIONS.get(driver) if isinstance(driver, str) else driver:
        case (left, top, right, bottom) if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return left, top, right, bottom
    raise ConfigurationError(
        f"driver must be {', '.join(DRIVER_REGIONS)} or (left, top, right, bottom) as fractions of the frame, "
        f"got {driver!r}"
    )


def create_local_pass(face: RotatedRect) -> DetectionPass:
    """Return a short-range pass around the position of `face`."""
    return DetectionPass(SHORT_RANGE, face.scale_size(LOCAL_ROI_SCALE))


@functools.lru_cache
def create_pass_table(size: tuple[int, int], region: NormalizedBox) -> PassTable:
    """Return the passes that search `region` of a frame of `size`, the most likely to succeed first."""
    rect = denormalize_box(region, size)
    square = rect.expand_to_square()
    tile_size = square.width * TILE_FRACTION
    tiles = create_tiles(rect, tile_size) if tile_size >= MIN_TILE_SIZE else []
    return {
        PassType.SHORT_RANGE: [DetectionPass(SHORT_RANGE, square)],
        PassType.FULL_RANGE: [DetectionPass(FULL_RANGE, square)],
        PassType.ROTATED: [DetectionPass(SHORT_RANGE, square._replace(angle=roll)) for roll in ROLL_ANGLES],
        PassType.TILED: [DetectionPass(FULL_RANGE, tile) for tile in tiles],
    }


def prioritize_positions(table: PassTable, faces: Sequence[RotatedRect]) -> PassTable:
    """Make passes around `faces` the most frequent, and move the whole-region short-range pass to a slower rate."""
    return {
        **table,
        PassType.SHORT_RANGE: [create_local_pass(face) for face in faces],
        PassType.ROTATED: [*table[PassType.SHORT_RANGE], *table[PassType.ROTATED]],
    }


def denormalize_box(box: NormalizedBox, size: tuple[int, int]) -> RotatedRect:
    """Convert `box` to pixels of a frame of `size`."""
    (width, height), (left, top, right, bottom) = size, box
    return RotatedRect(
        (left + right) / 2 * width,
        (top + bottom) / 2 * height,
        (right - left) * width,
        (bottom - top) * height,
    )


def create_tiles(rect: RotatedRect, tile_size: float) -> list[RotatedRect]:
    """Return overlapping squares of `tile_size` pixels that cover the axis-aligned `rect`."""
    offsets = itertools.product(
        *(_get_tile_offsets(length, tile_size) for length in (rect.width, rect.height))
    )
    return [RotatedRect(rect.x + dx, rect.y + dy, tile_size, tile_size) for dx, dy in offsets]


def _get_tile_offsets(length: float, tile_size: float) -> list[float]:
    """Return the centers of tiles that cover `length`, relative to its midpoint."""
    excess = length - tile_size
    step_count = math.ceil(excess / (TILE_STRIDE * tile_size))
    return [excess * (step / step_count - 0.5) for step in range(step_count + 1)] if step_count > 0 else [0.0]
