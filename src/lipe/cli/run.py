"""`lipe run`: the gaze in every frame."""

import argparse
import os

from lipe.cli import arguments, source_arguments
from lipe.cli.session import add_display_arguments, get_exit_status, open_session
from lipe.tables.sinks import STANDARD_OUTPUT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    source_arguments.add_source_positional(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="gaze table: .csv, .jsonl or .parquet (default: standard output)",
    )
    arguments.add_format_arguments(parser)
    add_display_arguments(parser)
    source_arguments.add_source_arguments(parser)
    arguments.add_tracker_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Track the source and return the exit status."""
    is_overlay_only = (args.video or args.show) and not (args.format or args.landmarks)
    output = args.output or (None if is_overlay_only else STANDARD_OUTPUT)
    prints_rows = output == STANDARD_OUTPUT and os.isatty(1)
    with open_session(args, show_progress=not prints_rows) as session:
        if output:
            session.add_gaze_table(output, args.format, args.landmarks)
        for frame, gaze in session:
            session.draw_overlay(frame, gaze)
    return get_exit_status(session)
