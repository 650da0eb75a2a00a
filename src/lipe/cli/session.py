"""A tracking session with the command line's display options, signal handling and summary line."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lipe.cli import arguments, source_arguments
from lipe.cli.console import print_message
from lipe.cli.exit_status import ExitStatus
from lipe.cli.signals import handle_stop_signals
from lipe.filesystem.paths import PathName
from lipe.pipeline.output_isolation import OutputErrorHandler
from lipe.process_setup import configure_process, configure_window_environment

if TYPE_CHECKING:  # FFmpeg is loaded only when a command opens a source.
    from lipe.pipeline.session import TrackingSession


@dataclass(frozen=True)
class DisplayOptions:
    """The values of `--video`, `--show` and `--quiet`."""

    video: Path | None = None
    show: bool = False
    quiet: bool = False


def add_display_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `DisplayOptions`."""
    group = parser.add_argument_group("display")
    group.add_argument(
        "--video", type=Path, metavar="FILE", help="write an overlay: .mp4, .mov, .mkv, or .png for one image"
    )
    group.add_argument("--show", action="store_true", help="show the overlay in a window; Q stops")
    arguments.add_quiet_argument(group)


@contextmanager
def open_session(
    args: argparse.Namespace,
    inputs: Iterable[PathName | None] = (),
    *,
    show_progress: bool = True,
    on_output_error: OutputErrorHandler | None = None,
) -> Iterator[TrackingSession]:
    """Yield the session that SOURCE and the source, tracker and display options describe."""
    from lipe.pipeline.session import TrackingSession

    thread_count = args.threads or 1
    configure_process(thread_count)
    tracker_options = arguments.build_tracker_options(args)
    session = TrackingSession(
        source_arguments.open_source_from_arguments(args, thread_count),
        tracker_options,
        print_message,
        [*arguments.get_option_files(args), *inputs],
        show_progress=show_progress and not args.quiet,
        on_output_error=on_output_error,
    )
    with enter_session(session, DisplayOptions(args.video, args.show, args.quiet)):
        yield session


@contextmanager
def enter_session(session: TrackingSession, display: DisplayOptions) -> Iterator[None]:
    """Enter `session` with its displays, route stop signals to it, and print its frame counts at the end."""
    with handle_stop_signals(session.stop), session:
        if display.show:
            configure_window_environment()
            session.add_window()
        if display.video:
            session.add_overlay_file(display.video)
        yield
    if not display.quiet:
        frames = f"{session.frame_count} frame{'s' * (session.frame_count != 1)}"
        dropped = f", {session.source.dropped_frame_count} dropped" if session.source.is_live else ""
        print_message(f"{frames}, {session.face_count} with a face{dropped}")


def get_exit_status(session: TrackingSession) -> ExitStatus:
    """Return the status of a session that reached the end of its source."""
    return ExitStatus.CORRUPT_INPUT if session.source.corruption_count else ExitStatus.SUCCESS
