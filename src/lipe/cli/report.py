"""`lipe report`: a glance report for a gaze table."""

import argparse
from pathlib import Path

from lipe.cli import monitor_arguments
from lipe.cli.console import print_message
from lipe.driver.zones import resolve_zones
from lipe.errors import InputError, OutputError
from lipe.filesystem.checksums import matches_checksum, write_checksum
from lipe.filesystem.output_checks import OutputRegistry, has_content, has_foreign_content
from lipe.report.analysis import DriveAnalysis
from lipe.report.corrections import read_labels
from lipe.report.glance_table import GLANCE_COLUMNS, encode_glances
from lipe.report.spans import Span
from lipe.report.writer import METRICS_FORMAT, write_report
from lipe.sources.formats import VIDEO_SUFFIXES
from lipe.tables.formats import resolve_table_format
from lipe.tables.readers import has_columns
from lipe.tables.sinks import STANDARD_OUTPUT
from lipe.tables.writer import open_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("table", metavar="TABLE", help="from lipe run, or from another tracker")
    parser.add_argument("-o", "--output", default="report.html", metavar="HTML", help="default: %(default)s")
    parser.add_argument(
        "--json", metavar="JSON", help="the same metrics (default: the page's name with .json)"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="do not name the files written")
    group = parser.add_argument_group("review")
    group.add_argument("--glances", metavar="FILE", help="write a table with a row for each glance")
    group.add_argument("--corrections", metavar="CSV", help="start_s,end_s,zone: zones that override LIPE's")
    group.add_argument(
        "--reference", metavar="CSV", help="start_s,end_s,zone: a coder's zones to compare with"
    )
    group.add_argument("--video", metavar="FILE", help="the recording, which the page plays for review")
    monitor_arguments.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Write the page, the metrics and, if requested, the glances."""
    if Path(args.table).suffix.lower() in VIDEO_SUFFIXES:
        raise InputError(f"{args.table} is a video: make its gaze table with lipe run, and report on that")
    if args.video and not (Path(args.video).is_file() and Path(args.video).suffix.lower() in VIDEO_SUFFIXES):
        raise InputError(f"--video {args.video} is not a local video file")
    metrics_path = _validate_outputs(args)
    settings = monitor_arguments.load_settings(args)
    zones = resolve_zones(settings["zones"])
    corrections = read_labels(args.corrections, zones) if args.corrections else None
    reference = read_labels(args.reference, zones, allow_overlap=False) if args.reference else None
    table = monitor_arguments.read_gaze_table(args.table, args)
    for labels in filter(None, (corrections, reference)):
        labels.validate_range(Span(*table.times[[0, -1]].tolist()), args.table, print_message)
    analysis = DriveAnalysis(table, corrections=corrections.spans if corrections else (), **settings)

    reference_spans = reference.spans if reference else None
    metrics = write_report(
        analysis, Path(args.table).name, args.output, metrics_path, reference_spans, args.video
    )
    if args.glances:
        _write_glances(analysis, args.glances)
    if analysis.monitor.road is None:
        print_message(
            "the road was never found, so there are no zones and no distraction alerts: give --road"
        )
    elif analysis.is_road_provisional:
        print_message("the drive is too short to confirm the road, so it was guessed: give --road")
    elif metrics["no_verdict_reason"]:
        print_message(f"there is no NHTSA verdict: {metrics['no_verdict_reason']}")
    if not args.quiet:
        paths = ", ".join(filter(None, (args.glances, args.output)))
        print_message(f"wrote {paths} and {metrics_path}")


def _write_glances(analysis: DriveAnalysis, name: str) -> None:
    with open_table(name, GLANCE_COLUMNS) as glance_table:
        for row in encode_glances(analysis, analysis.analyze_section([analysis.recording])):
            glance_table.write_row(row)
    if _is_existing_file(name):
        write_checksum(Path(name))


def _is_existing_file(name: str) -> bool:
    return name != STANDARD_OUTPUT and has_content(name)


def _validate_outputs(args: argparse.Namespace) -> Path:
    """Raise `OutputError` if an output is invalid or would replace other data. Return the metrics' path."""
    inputs = [
        args.table,
        args.corrections,
        args.reference,
        args.video,
        *monitor_arguments.get_input_files(args),
    ]
    outputs = OutputRegistry(inputs)
    outputs.register(args.output, ".html", ".htm")
    metrics_path = Path(args.json or Path(args.output).with_suffix(".json"))
    outputs.register(metrics_path, ".json")
    if not args.json and has_foreign_content(metrics_path, METRICS_FORMAT):
        raise OutputError(
            f"{metrics_path} exists and is not a report's metrics file: choose another path with --json"
        )
    if args.glances:
        outputs.register(args.glances)
        resolve_table_format(args.glances)
        if _is_existing_file(args.glances) and not matches_checksum(Path(args.glances)):
            is_list = has_columns(Path(args.glances), list(GLANCE_COLUMNS))
            problem = "may have been edited" if is_list else "is not a table of glances"
            raise OutputError(f"{args.glances} exists and {problem}: delete it or choose another name")
    return metrics_path
