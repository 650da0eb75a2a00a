"""`lipe monitor`: alerts from a camera, a video or a saved gaze table."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path

from lipe.cli import arguments, monitor_arguments, source_arguments
from lipe.cli.alert_arguments import (
    add_alert_arguments,
    has_alert_outputs,
    open_alert_outputs,
    validate_alert_arguments,
)
from lipe.cli.console import format_os_error, print_message
from lipe.cli.exit_status import ExitStatus
from lipe.cli.session import add_display_arguments, get_exit_status, open_session
from lipe.driver.monitor import Monitor
from lipe.driver.serialization import EVENT_COLUMNS
from lipe.errors import ConfigurationError, InputError, OutputError
from lipe.filesystem.output_checks import OutputRegistry, has_foreign_content, validate_output_path
from lipe.filesystem.paths import PathName, is_same_file
from lipe.io.monitor_settings import ROAD_FORMAT, save_road
from lipe.pipeline.alerting.log_directory import LogDirectory
from lipe.pipeline.monitoring import monitor_samples, monitor_session
from lipe.pipeline.vehicle_speed import open_speed, validate_recorded_speed
from lipe.tables.formats import READABLE_SUFFIXES
from lipe.tables.gaze_schema import is_gaze_table
from lipe.tables.replacement import validate_table_replacement
from lipe.tables.sinks import STANDARD_OUTPUT
from lipe.tables.writer import open_table

FRAME_OPTION_NAMES = (
    *("video", "show", "gaze", "clips"),
    *source_arguments.SOURCE_OPTION_NAMES,
    *arguments.TRACKER_OPTION_NAMES,
)
"""Options that do not apply to a gaze table."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    source_arguments.add_source_positional(parser, f"a gaze table, {source_arguments.SOURCE_HELP}")
    parser.add_argument("-o", "--output", metavar="EVENTS", help="also write the alerts to this table")
    parser.add_argument("--gaze", metavar="TABLE", help="also write the gaze table, for lipe report")
    parser.add_argument("--save-road", metavar="JSON", help="at the end, save the road for --road")
    monitor_arguments.add_arguments(parser)
    add_alert_arguments(parser)
    source_arguments.add_source_arguments(parser)
    arguments.add_tracker_arguments(parser)
    add_display_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Monitor the source and return the exit status."""
    settings, source_names = monitor_arguments.load_settings(args), source_arguments.get_source_names(args)
    validate_alert_arguments(args)
    _validate_outputs(args, source_names)
    with closing(LogDirectory(args.log_dir, print_message)) if args.log_dir else nullcontext() as log:
        if log and settings["road"] is None:
            settings["road"] = log.read_road()
        monitor = Monitor(**settings)
        if any(Path(name).suffix.lower() in READABLE_SUFFIXES for name in source_names):
            alert_count, status = _monitor_table(args, source_names, monitor, log), ExitStatus.SUCCESS
        else:
            alert_count, status = _monitor_frames(args, monitor, log)
    if log and log.unwritten_count:
        status = ExitStatus.FAILURE
    if not alert_count and sys.stderr.isatty():  # Otherwise the terminal would show no result.
        print_message("no alerts")
    if monitor.road is None and args.save_road:
        raise InputError(f"{args.save_road} was not written: the road takes about 10 s of driving to find")
    if monitor.road is None:
        print_message("the road was never found, so distraction could not be detected")
    elif args.save_road:
        save_road(monitor.road, args.save_road)
    return status


def _validate_outputs(args: argparse.Namespace, source_names: list[str]) -> None:
    if args.save_road:  # It may be the --road file, which is how a road is kept up to date.
        outputs = OutputRegistry(
            [*source_names, args.rules, args.zones, args.speed, *arguments.get_option_files(args)]
        )
        for path in filter(None, (args.output, args.gaze, args.video)):
            outputs.register(path)
        outputs.register(args.save_road, ".json")
        if has_foreign_content(args.save_road, ROAD_FORMAT):
            raise OutputError(f"{args.save_road} exists and is not a saved road: choose another name")
    # `-o gaze.csv` is correct for `lipe run`, so it is a likely mistake here.
    is_output_new = args.output and not any(is_same_file(args.output, name) for name in source_names)
    if is_output_new and is_gaze_table(Path(args.output)):
        raise OutputError(f"{args.output} is a gaze table: -o names the table of alerts, such as events.csv")


def _monitor_table(
    args: argparse.Namespace, source_names: list[str], monitor: Monitor, log: LogDirectory | None
) -> int:
    """Monitor a gaze table and return the number of alerts."""
    path, *other_names = source_names
    if other_names:
        raise ConfigurationError("a gaze table must be the only source")
    for name in FRAME_OPTION_NAMES:
        if getattr(args, name):
            raise ConfigurationError(f"--{name.replace('_', '-')} needs frames, and {path} is a table")
    validate_recorded_speed(args.speed or "")
    samples = monitor_arguments.read_gaze_table(path, args)
    inputs = [path, *_get_input_files(args, log)]
    if args.output and args.output != STANDARD_OUTPUT:
        validate_output_path(args.output, inputs)
        validate_table_replacement(args.output, EVENT_COLUMNS)
    with ExitStack() as stack:
        handlers = stack.enter_context(open_alert_outputs(args, monitor, log, is_live=False))
        tables = [
            stack.enter_context(
                open_table(output, EVENT_COLUMNS, inputs, table_format, print_message)
            ).write_row
            for output, table_format in _get_event_outputs(args)
        ]
        return monitor_samples(samples, monitor, tables, handlers)


def _monitor_frames(
    args: argparse.Namespace, monitor: Monitor, log: LogDirectory | None
) -> tuple[int, ExitStatus]:
    """Track and monitor a video or a camera. Return the number of alerts and the exit status."""
    output_errors = []

    def report_output_error(error: OSError | OutputError) -> None:
        output_errors.append(str(error))
        print_message(
            f"{format_os_error(error) if isinstance(error, OSError) else error}; this output is closed"
        )

    on_output_error = report_output_error if has_alert_outputs(args) else None
    with (
        open_session(args, _get_input_files(args, log), on_output_error=on_output_error) as session,
        ExitStack() as stack,
    ):
        source = session.source
        if not source.has_timestamps:
            raise InputError(f"{source.name} has no timestamps: give --fps for the frames of a video")
        get_speed = stack.enter_context(open_speed(args.speed, source, print_message)) if args.speed else None
        handlers = stack.enter_context(
            open_alert_outputs(args, monitor, log, source.is_live or source.is_pipe)
        )
        if args.gaze:
            session.add_gaze_table(args.gaze)
        tables = [
            session.add_table(path, EVENT_COLUMNS, table_format)
            for path, table_format in _get_event_outputs(args)
        ]
        alert_count = monitor_session(session, monitor, tables, print_message, get_speed, handlers)
    return alert_count, ExitStatus.FAILURE if output_errors else get_exit_status(session)


def _get_input_files(args: argparse.Namespace, log: LogDirectory | None) -> list[PathName | None]:
    """Return the settings files and event logs, which no table may replace."""
    return [*monitor_arguments.get_input_files(args), *(log.list_files() if log else ())]


def _get_event_outputs(args: argparse.Namespace) -> Iterator[tuple[str, str | None]]:
    """Yield the path and format of each events table."""
    if args.output:
        yield args.output, None
    if STANDARD_OUTPUT not in (args.output, args.gaze) and (
        sys.stdout or not (args.output or has_alert_outputs(args))
    ):
        yield STANDARD_OUTPUT, "jsonl"
