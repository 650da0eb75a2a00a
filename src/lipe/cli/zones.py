"""`lipe zones`: a vehicle's zones from looks at named targets."""

import argparse
from pathlib import Path

from lipe.cli import arguments, source_arguments
from lipe.cli.console import print_message
from lipe.errors import ConfigurationError, OutputError
from lipe.filesystem.output_checks import OutputRegistry, has_content, has_foreign_content
from lipe.io.monitor_settings import ROAD_FORMAT, load_zones, save_road
from lipe.pipeline.session import TrackingSession
from lipe.pipeline.stream_selection import open_face_stream
from lipe.pipeline.study_videos import probe_video_range
from lipe.pipeline.zone_calibration import DEFAULT_MARGIN_DEG, fit_zones, read_targets, save_zones
from lipe.sources.formats import VIDEO_SUFFIXES
from lipe.sources.video_file import VideoFile
from lipe.tables.gaze_reader import GazeTable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("source", type=Path, metavar="SOURCE", help="a video or a gaze table")
    parser.add_argument(
        "targets",
        metavar="TARGETS",
        help="a CSV of start_s,end_s,zone and optionally kind, with a row for road",
    )
    parser.add_argument("-o", "--output", default="zones.toml", metavar="TOML", help="default: %(default)s")
    parser.add_argument(
        "--margin",
        type=arguments.parse_positive_int,
        default=DEFAULT_MARGIN_DEG,
        metavar="DEGREES",
        help="added around each target (default: %(default)g)",
    )
    parser.add_argument("--save-road", metavar="JSON", help="also write the road's direction, for --road")
    arguments.add_quiet_argument(parser)
    source_arguments.add_source_arguments(parser)
    arguments.add_tracker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Fit the zones and write the zones file."""
    _validate_outputs(args)
    targets = read_targets(args.targets)
    if args.source.suffix.lower() in VIDEO_SUFFIXES:
        options = source_arguments.build_source_options(args, args.threads or 1)
        recording = probe_video_range(args.source, options)
        for index in range(len(targets.zones)):
            targets.table.validate_range(index, recording, args.source)
        source = open_face_stream(
            lambda options: VideoFile(args.source, options, print_message), options, print_message
        )
        tracker_options = arguments.build_tracker_options(args)
        with TrackingSession(source, tracker_options, print_message, show_progress=not args.quiet) as session:
            zones, road = fit_zones(((frame.time_s, gaze) for frame, gaze in session), targets, args.margin)
    else:
        frames = (
            (time_s, sample if sample.has_face else None) for time_s, sample, _ in GazeTable(args.source)
        )
        zones, road = fit_zones(frames, targets, args.margin)
    targets.table.warn_if_converted(print_message)
    save_zones(zones, args.output)
    if args.save_road:
        save_road(road, args.save_road)
    if not args.quiet:
        for zone in zones:
            print_message(
                f"{zone.name} ({zone.kind}): yaw {list(zone.yaw_deg)}, pitch {list(zone.pitch_deg)}"
            )
        print_message(f"wrote {args.output}")


def _validate_outputs(args: argparse.Namespace) -> None:
    outputs = OutputRegistry([args.source, args.targets, *arguments.get_option_files(args)])
    outputs.register(args.output, ".toml")
    try:
        if has_content(args.output):
            load_zones(args.output)
    except ConfigurationError:
        raise OutputError(f"{args.output} exists and is not a zones file: choose another name") from None
    if args.save_road:
        outputs.register(args.save_road, ".json")
        if has_foreign_content(args.save_road, ROAD_FORMAT):
            raise OutputError(f"{args.save_road} exists and is not a saved road: choose another name")
