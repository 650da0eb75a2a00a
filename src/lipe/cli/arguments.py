"""Tracker and output options that several commands share."""

import argparse
from pathlib import Path
from typing import cast

from lipe.cli.source_arguments import get_source_option_files
from lipe.face.detection_scheduler import DRIVER_REGIONS
from lipe.filesystem.paths import PathName
from lipe.gaze.filters import FILTERS
from lipe.gaze.profile import Profile
from lipe.pipeline.frame_tracker import TrackerOptions

TRACKER_OPTION_NAMES = tuple(TrackerOptions.__annotations__)
"""The attributes that `add_tracker_arguments` defines."""


def add_tracker_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `build_tracker_options` reads. Each defaults to None, so `Tracker` has the defaults."""
    group = parser.add_argument_group("tracker")
    group.add_argument("--model", metavar="NAME", help="default, open, or a file from lipe export")
    group.add_argument("--profile", type=Path, metavar="FILE", help="a personal profile from lipe calibrate")
    group.add_argument(
        "--driver",
        type=_parse_driver,
        metavar="FACE",
        help="largest (default), left or right in the image, or x0,y0,x1,y1 as fractions of the image",
    )
    group.add_argument(
        "--period", type=parse_positive_int, metavar="N", help="read the eyes every N frames (default 3)"
    )
    group.add_argument("--filter", choices=FILTERS, help="smoothing (default one-euro)")
    group.add_argument(
        "--full-mesh", action="store_true", default=None, help="run all of Face Mesh on every frame"
    )
    group.add_argument("--device", choices=["cpu", "gpu"], help="where the networks run (default cpu)")
    group.add_argument(
        "--threads", type=parse_positive_int, metavar="N", help="for the networks and the decoder (default 1)"
    )


def add_quiet_argument(parser: argparse._ActionsContainer) -> None:
    """Add `-q`."""
    parser.add_argument("-q", "--quiet", action="store_true", help="no progress bar and no final summary")


def add_format_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of the gaze table."""
    parser.add_argument("--format", choices=["csv", "jsonl", "parquet", "openface"], help="of the gaze table")
    parser.add_argument("--landmarks", action="store_true", help="add the 478 landmarks to the gaze table")


def build_tracker_options(args: argparse.Namespace) -> TrackerOptions:
    """Return the tracker options that were given. Reads the `--profile` file."""
    options = {name: value for name in TRACKER_OPTION_NAMES if (value := getattr(args, name)) is not None}
    if args.profile:
        options["profile"] = Profile.load(args.profile)
    return cast(TrackerOptions, options)


def get_option_files(args: argparse.Namespace) -> list[PathName | None]:
    """Return the files that the source and tracker options name, which no output may replace."""
    return [*get_source_option_files(args), args.profile, args.model]


def parse_positive_int(text: str) -> int:
    """Parse an argument that must be an integer of at least 1."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _parse_driver(text: str) -> str | tuple[float, ...]:
    if text.lower() in DRIVER_REGIONS:
        return text.lower()
    try:
        x0, y0, x1, y1 = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not largest, left, right or x0,y0,x1,y1") from None
    return x0, y0, x1, y1
