"""`lipe demo`: monitor a bundled, rendered drive and write its report."""

import argparse
import sys
from importlib.resources import files
from pathlib import Path

from lipe.cli.console import print_message
from lipe.cli.session import DisplayOptions, enter_session
from lipe.driver.monitor import Monitor
from lipe.driver.serialization import EVENT_COLUMNS
from lipe.errors import OutputError
from lipe.filesystem.atomic import atomic_write
from lipe.pipeline.monitoring import monitor_session
from lipe.pipeline.session import TrackingSession
from lipe.report.analysis import DriveAnalysis
from lipe.report.writer import write_report
from lipe.sources.base import SourceOptions
from lipe.sources.factory import open_source
from lipe.tables.gaze_reader import GazeTable
from lipe.tables.sinks import STANDARD_OUTPUT

DEMO_VIDEO_NAME = "demo-drive.mp4"
OUTPUT_DESCRIPTIONS = {
    "overlay.mp4": "the drive with gaze, zone and alerts drawn on it",
    "gaze.csv": "the gaze in every frame",
    "events.csv": "the alerts",
    "report.html": "the glance report: open it in a browser",
    "report.json": "the report's metrics",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "-o", "--output", type=Path, default="lipe-demo", metavar="DIR", help="default: lipe-demo"
    )
    parser.add_argument("--show", action="store_true", help="also show the overlay in a window")


def run(args: argparse.Namespace) -> None:
    """Write the demo's outputs. Only the files of an earlier demo are replaced."""
    output_directory = args.output.absolute()
    video, paths = (
        output_directory / DEMO_VIDEO_NAME,
        [output_directory / name for name in OUTPUT_DESCRIPTIONS],
    )
    if not video.exists() and (existing := [path for path in paths if path.exists()]):
        raise OutputError(f"{existing[0]} is not from an earlier demo: choose another directory with -o")
    output_directory.mkdir(parents=True, exist_ok=True)
    with atomic_write(video) as temporary:
        temporary.write_bytes((files("lipe") / "data" / DEMO_VIDEO_NAME).read_bytes())
    overlay, gaze_table, events_table, page, metrics = paths

    print_message("tracking a rendered driver, who checks a mirror, looks at a phone and falls asleep")
    source = open_source(video, SourceOptions(thread_count=1), print_message)
    session = TrackingSession(source, {}, print_message, show_progress=True, overwrite=True)
    with enter_session(session, DisplayOptions(overlay, args.show)):
        session.add_gaze_table(gaze_table)
        tables = [session.add_table(events_table, EVENT_COLUMNS)]
        if sys.stdout:
            tables.append(session.add_table(STANDARD_OUTPUT, EVENT_COLUMNS, "jsonl"))
        monitor_session(session, Monitor(), tables, print_message)
    write_report(DriveAnalysis(GazeTable(gaze_table)), gaze_table.name, page, metrics)
    for name, description in OUTPUT_DESCRIPTIONS.items():
        print_message(f"wrote {args.output / name}, {description}")
