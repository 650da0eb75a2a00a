"""`lipe calibrate`: fit a personal profile."""

import argparse
import math
from pathlib import Path

from lipe.cli import arguments, source_arguments
from lipe.cli.console import print_message
from lipe.errors import OutputError
from lipe.filesystem.atomic import atomic_write
from lipe.filesystem.output_checks import OutputRegistry, has_foreign_content
from lipe.gaze.profile import PROFILE_FORMAT
from lipe.gaze.tracker import Tracker
from lipe.pipeline.calibration_input import read_look, read_looks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "source", help=f"a look at the lens ({source_arguments.SOURCE_HELP}), or a .csv table of looks"
    )
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("profile.json"), help="default: profile.json"
    )
    source_arguments.add_source_arguments(parser)
    arguments.add_tracker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Fit the profile and write it."""
    OutputRegistry(arguments.get_option_files(args)).register(args.output, ".json")
    if has_foreign_content(args.output, PROFILE_FORMAT, ["model"]):
        raise OutputError(f"{args.output} exists and is not a profile: choose another name")
    source_options = source_arguments.build_source_options(args, args.threads or 1)
    with Tracker(**arguments.build_tracker_options(args)) as tracker:
        if args.source.lower().endswith(".csv"):
            looks, files = read_looks(Path(args.source), source_options, print_message)
        else:
            look, files = read_look(args.source, source_options, print_message)
            looks = [look]
        profile = tracker.calibrate(looks)
    with atomic_write(args.output, files) as temporary:
        temporary.write_text(profile.to_json(), "utf-8")
    pitch, yaw = map(math.degrees, profile.correct_angles((0.0, 0.0), (0.0, 0.0)))
    print_message(
        f"{args.output} moves a look at the lens by {pitch:+.1f} degrees of pitch and {yaw:+.1f} of yaw"
    )
