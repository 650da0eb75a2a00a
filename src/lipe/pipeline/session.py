"""The frame loop that commands share: a source, a tracker, tables and overlays."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

from lipe.driver.records import Status
from lipe.errors import WarningHandler
from lipe.filesystem.output_checks import OutputRegistry
from lipe.filesystem.paths import PathName
from lipe.geometry import Array
from lipe.imaging.frame import Frame
from lipe.imaging.image_files import IMAGE_SUFFIXES
from lipe.pipeline.face_size import FaceSizeCheck
from lipe.pipeline.frame_tracker import FrameTracker, TrackerOptions
from lipe.pipeline.output_isolation import OutputErrorHandler, isolate_output
from lipe.pipeline.overlay_replacement import OVERLAY_COMMENT, validate_overlay_replacement
from lipe.progress import create_progress_bar
from lipe.results import Gaze
from lipe.sources.base import Source
from lipe.tables.formats import resolve_table_format
from lipe.tables.gaze_schema import GazeSchema
from lipe.tables.replacement import validate_table_replacement
from lipe.tables.writer import Columns, open_table
from lipe.visualization.overlay import Overlay
from lipe.visualization.video_writer import ImageSink, create_image_writer, open_video_writer
from lipe.visualization.window import Window

type RowWriter = Callable[[Sequence[Any]], None]

IMAGE_DURATION_S = 2.0
"""How long an overlay shows an image that has no timestamp."""


class TrackingSession:
    """Tracks the frames of one source and owns its outputs.

    Inside `with`, add outputs and then iterate. The outputs are committed when the block succeeds.

    Args:
        source: Closed when the block ends.
        tracker_options: Keyword arguments of `Tracker`.
        on_warning: Receives the names of partial files, and a warning if the face is too small.
        inputs: Files that no output may replace, in addition to those of `source`.
        show_progress: Draw a progress bar on a terminal.
        on_output_error: If given, an output that cannot be written is closed and the session continues.
        overwrite: Replace existing tables and videos of any kind, for a caller that owns the output names.
    """

    def __init__(
        self,
        source: Source,
        tracker_options: TrackerOptions,
        on_warning: WarningHandler,
        inputs: Iterable[PathName | None] = (),
        *,
        show_progress: bool = False,
        on_output_error: OutputErrorHandler | None = None,
        overwrite: bool = False,
    ) -> None:
        self.source = source
        self.frame_count = self.face_count = 0
        self._on_warning, self._on_output_error = on_warning, on_output_error
        self._show_progress, self._overwrite = show_progress, overwrite
        self._resources = ExitStack()
        self._resources.enter_context(closing(source))
        self._tracker = self._resources.enter_context(closing(FrameTracker(source, tracker_options)))
        self._output_paths = OutputRegistry([*source.files, *inputs])
        self._gaze_tables: list[tuple[RowWriter, GazeSchema]] = []
        self._displays: list[ImageSink] = []
        self._window: Window | None = None
        self._overlay = Overlay()
        self._overlay_start_s: float | None = None
        self._is_stop_deferred = self._is_stop_pending = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: Any) -> None:
        self._resources.__exit__(*exception_info)

    def __iter__(self) -> Iterator[tuple[Frame, Gaze | None]]:
        """Yield each frame with its gaze, after writing its row to the gaze tables."""
        frames = self._resources.enter_context(closing(self.source.read_frames()))
        if self._show_progress:
            progress_bar = create_progress_bar(frames, total=self.source.expected_frame_count, unit="frames")
            frames = self._resources.enter_context(progress_bar)
        face_size_check = FaceSizeCheck(self._on_warning)
        for frame in frames:
            gaze = self._tracker.track_frame(frame)
            face_size_check.add_gaze(gaze)
            self.frame_count += 1
            self.face_count += gaze is not None
            for write_row, schema in self._gaze_tables:
                write_row(schema.encode_row(frame, gaze))
            yield frame, gaze
        face_size_check.finish_source()
        if self._window and not self.source.has_timestamps:
            self._window.wait(IMAGE_DURATION_S)

    def add_table(self, path: PathName, columns: Columns, table_format: str | None = None) -> RowWriter:
        """Open a table as `open_table` does, and return the function that writes one row."""

        @contextmanager
        def open_row_writer() -> Iterator[RowWriter]:
            with open_table(path, columns, (), table_format, self._on_warning, self.source.is_live) as table:
                yield table.write_row

        table_format = resolve_table_format(path, table_format)
        self._output_paths.register(path)
        if not self._overwrite:
            validate_table_replacement(path, columns, table_format)
        return self._resources.enter_context(isolate_output(open_row_writer(), self._on_output_error))

    def add_gaze_table(self, path: PathName, gaze_format: str | None = None, landmarks: bool = False) -> None:
        """Add a gaze table. `gaze_format` is "csv", "jsonl", "parquet" or "openface"; by default, the suffix's."""
        is_openface, source = gaze_format == "openface", self.source
        schema = GazeSchema(
            is_openface, landmarks, source.has_file_names, source.can_stall and not is_openface
        )
        write_row = self.add_table(path, schema.columns, None if schema.openface else gaze_format)
        self._gaze_tables.append((write_row, schema))

    def add_overlay_file(self, path: Path) -> None:
        """Write the overlay to a video, or to an image if the source is one image."""
        self._output_paths.register(path)
        if not self._overwrite:
            validate_overlay_replacement(path)
        if path.suffix.lower() in IMAGE_SUFFIXES and self.source.expected_frame_count == 1:
            self._displays.append(create_image_writer(path, OVERLAY_COMMENT))
        else:
            output = isolate_output(
                open_video_writer(path, self._on_warning, OVERLAY_COMMENT), self._on_output_error
            )
            write = self._resources.enter_context(output)
            self._displays.append(partial(self._write_with_deferred_stop, write))

    def add_window(self) -> None:
        """Show the overlay in a window. Closing the window calls `stop`."""
        window = Window(f"LIPE: {self.source.name}", self.stop, paced=not self.source.is_live)
        self._window = self._resources.enter_context(closing(window))
        self._displays.append(window.show)

    def draw_overlay(self, frame: Frame, gaze: Gaze | None, status: Status | None = None) -> None:
        """Send the current frame to the overlay file and the window, if there is one."""
        if not self._displays:
            return
        time_s = frame.time_s if self.source.has_timestamps else frame.frame_index * IMAGE_DURATION_S
        if self._overlay_start_s is None:
            self._overlay_start_s = time_s
        canvas = self._overlay.draw_frame(frame, gaze, self._tracker.get_camera(frame), status)
        for display in self._displays:
            display(canvas, time_s - self._overlay_start_s)

    def stop(self) -> None:
        """End a live source normally. For any other source, raise `KeyboardInterrupt`."""
        if self.source.is_live:
            self.source.stop()
        elif self._is_stop_deferred:
            self._is_stop_pending = True
        else:
            raise KeyboardInterrupt

    def _write_with_deferred_stop(self, write: ImageSink, canvas: Array, time_s: float) -> None:
        """Call `write` with stop requests deferred: one between encoding and muxing would drop a reference frame."""
        self._is_stop_deferred = True
        try:
            write(canvas, time_s)
        finally:
            self._is_stop_deferred = False
        if self._is_stop_pending:
            self.stop()
