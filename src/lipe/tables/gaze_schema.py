"""The columns of a gaze table, in LIPE's and OpenFace's layouts. `docs/outputs.md` defines each."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lipe.face.landmarks import LANDMARK_COUNT
from lipe.filesystem.output_checks import has_content
from lipe.results import Gaze
from lipe.tables.readers import has_columns

if TYPE_CHECKING:  # A table is read without loading OpenCV.
    from lipe.imaging.frame import Frame

FLOAT_FORMAT, PIXEL_FORMAT, OPENNESS_FORMAT = ".6f", ".2f", ".3f"

GAZE_ANGLE_COLUMNS = ("pitch", "yaw")
GAZE_VECTOR_COLUMNS = ("gaze_x", "gaze_y", "gaze_z")
HEAD_ANGLE_COLUMNS = ("head_pitch", "head_yaw", "head_roll")
HEAD_POSITION_COLUMNS = ("head_x", "head_y", "head_z")
OPENNESS_COLUMNS = ("openness_left", "openness_right")
OPENFACE_ANGLE_COLUMNS = ("gaze_angle_x", "gaze_angle_y")
STALL_COLUMN = "stalled"

GAZE_COLUMNS = {
    "frame": "d",
    "time_s": FLOAT_FORMAT,
    "face": "d",
    "state": "s",
    **dict.fromkeys(GAZE_ANGLE_COLUMNS + GAZE_VECTOR_COLUMNS, FLOAT_FORMAT),
    "source": "s",
    "error": FLOAT_FORMAT,
    **dict.fromkeys(HEAD_ANGLE_COLUMNS + HEAD_POSITION_COLUMNS, FLOAT_FORMAT),
    **dict.fromkeys(OPENNESS_COLUMNS, OPENNESS_FORMAT),
    "mouth_openness": OPENNESS_FORMAT,
}
OPENFACE_COLUMNS = {
    "frame": "d",
    "face_id": "d",
    "timestamp": FLOAT_FORMAT,
    "confidence": ".2f",
    "success": "d",
    **{f"gaze_{eye}_{axis}": FLOAT_FORMAT for eye in "01" for axis in "xyz"},
    **dict.fromkeys(OPENFACE_ANGLE_COLUMNS, FLOAT_FORMAT),
    **{f"pose_T{axis}": ".1f" for axis in "xyz"},
    **{f"pose_R{axis}": FLOAT_FORMAT for axis in "xyz"},
}


@dataclass(frozen=True)
class GazeSchema:
    """The column groups of one gaze table."""

    openface: bool = False
    landmarks: bool = False
    file_names: bool = False
    stalls: bool = False
    """Whether to add `STALL_COLUMN`. It comes last, so that no other column's index depends on the source."""

    @property
    def columns(self) -> dict[str, str]:
        """The format of each column by name."""
        indices = range(LANDMARK_COUNT if self.landmarks else 0)
        return {
            **(OPENFACE_COLUMNS if self.openface else GAZE_COLUMNS),
            **({"file": "path"} if self.file_names else {}),
            **{f"landmark_{index}_{axis}": PIXEL_FORMAT for index in indices for axis in "xy"},
            **({STALL_COLUMN: "d"} if self.stalls else {}),
        }

    def encode_row(self, frame: Frame, gaze: Gaze | None) -> list[Any]:
        """Return one value for each of `columns`. `gaze` is None for a frame without a face."""
        row = _encode_openface(frame, gaze) if self.openface else _encode_gaze(frame, gaze)
        if self.file_names:
            row.append(frame.file_name)
        if self.landmarks:
            row += gaze.landmarks.ravel().tolist() if gaze else [None] * (2 * LANDMARK_COUNT)
        if self.stalls:
            row.append(int(frame.image is None))
        return row


def is_gaze_table(path: Path) -> bool:
    """Return whether `path` is an existing table of any format that has a gaze direction."""
    groups = GAZE_ANGLE_COLUMNS, GAZE_VECTOR_COLUMNS, OPENFACE_ANGLE_COLUMNS
    return has_content(path) and any(has_columns(path, names) for names in groups)


def _encode_gaze(frame: Frame, gaze: Gaze | None) -> list[Any]:
    if gaze is None:
        return [frame.frame_index, frame.time_s, 0] + [None] * (len(GAZE_COLUMNS) - 3)
    head = gaze.head
    return [
        *(frame.frame_index, frame.time_s, 1, gaze.state),
        *(gaze.pitch, gaze.yaw, *gaze.vector, gaze.source, gaze.error),
        *(head.pitch, head.yaw, head.roll, *head.position),
        *(*gaze.openness, gaze.mouth_openness),
    ]


def _encode_openface(frame: Frame, gaze: Gaze | None) -> list[Any]:
    """Follow OpenFace: frames count from 1, and missing values are 0."""
    success = int(gaze is not None and gaze.source == "eyes")
    gaze_cells, pose_cells = [0.0] * 8, [0.0] * 6
    if gaze is not None:
        rotation = gaze.head.rotation  # = Rx Ry Rz
        pose_cells = [1000 * meters for meters in gaze.head.position] + [
            math.atan2(-rotation[1, 2], rotation[2, 2]),
            math.atan2(rotation[0, 2], math.hypot(rotation[0, 0], rotation[0, 1])),
            math.atan2(-rotation[0, 1], rotation[0, 0]),
        ]
        if success:
            x, y, z = gaze.vector
            gaze_cells = [x, y, z, x, y, z, math.atan2(x, -z), math.atan2(y, -z)]
    timestamp, *pose_cells = (0.0 if math.isnan(value) else value for value in (frame.time_s, *pose_cells))
    return [frame.frame_index + 1, 0, timestamp, success, success, *gaze_cells, *pose_cells]
