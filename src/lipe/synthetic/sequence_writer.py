"""Write rendered frames as a video and a table of labels."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from lipe.errors import WarningHandler
from lipe.filesystem.output_checks import validate_output_path
from lipe.synthetic.sequence import RenderedFrame
from lipe.tables.writer import open_table
from lipe.visualization.video_writer import open_video_writer

logger = logging.getLogger(__name__)


def write_video(
    frames: Iterable[RenderedFrame], path: Path, on_warning: WarningHandler = logger.warning
) -> None:
    """Write `frames` to `path` as H.264, and one row of labels per frame to `path` with the suffix `.csv`.

    Raises:
        OutputError: If either file cannot be written.
    """
    validate_output_path(path)
    with ExitStack() as outputs:
        write_frame, table = outputs.enter_context(open_video_writer(path, on_warning)), None
        for frame_index, (time_s, image, labels) in enumerate(frames):
            if table is None:
                formats = {name: "s" if isinstance(value, str) else ".6f" for name, value in labels.items()}
                columns = {"frame": "d", "time_s": ".6f", **formats}
                table = outputs.enter_context(
                    open_table(path.with_suffix(".csv"), columns, on_warning=on_warning)
                )
            write_frame(image, time_s)
            table.write_row((frame_index, time_s, *labels.values()))
