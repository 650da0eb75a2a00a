"""The options that describe a source of frames, and the source that they open."""

import argparse
import math
import re
from pathlib import Path

from lipe.cli.console import print_message
from lipe.filesystem.paths import PathName
from lipe.sources.base import Source, SourceOptions

SOURCE_HELP = (
    "a video, an image, a directory of images, a camera index (0 is the first), an rtsp:// or rtsps:// URL, "
    "or - for standard input"
)
SOURCE_OPTION_NAMES = (
    "fps",
    "rotate",
    "mirror",
    "camera",
    "fov",
    "stream",
    "capture_size",
    "capture_format",
    "ca_file",
)
"""The attributes that `add_source_arguments` defines. None applies to a gaze table."""


def add_source_positional(parser: argparse.ArgumentParser, help_text: str = SOURCE_HELP) -> None:
    """Add the SOURCE argument of `run` and `monitor`. Read it with `get_source_names`."""
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help=f"{help_text}. Several videos are consecutive segments of one recording",
    )


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `build_source_options` reads."""
    group = parser.add_argument_group("source")
    group.add_argument(
        "--fps", type=float, help="frame rate of images or a webcam, or in place of a video's timestamps"
    )
    group.add_argument(
        "--stream", type=int, metavar="N", help="video stream, from 0 (default: the one with a face)"
    )
    group.add_argument(
        "--rotate", type=int, default=0, metavar="DEGREES", help="rotate clockwise by 90, 180 or 270"
    )
    group.add_argument("--mirror", action="store_true", help="the frames are mirrored: flip them back")
    intrinsics = group.add_mutually_exclusive_group()
    intrinsics.add_argument("--camera", type=Path, metavar="FILE", help="an OpenCV or ROS calibration")
    intrinsics.add_argument("--fov", type=float, metavar="DEGREES", help="horizontal field of view")
    group.add_argument(
        "--capture-size", type=_parse_size, metavar="WxH", help="webcam size, such as 1280x720"
    )
    group.add_argument(
        "--capture-format",
        type=str.upper,
        metavar="FOURCC",
        help="webcam format, such as MJPG, YUYV, GREY or Y16",
    )
    group.add_argument("--ca-file", type=Path, metavar="PEM", help="certificates to trust for rtsps://")


def _parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,4})[xX]([1-9][0-9]{0,4})", text)):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 1280x720, got {text!r}")
    return int(match[1]), int(match[2])


def get_source_names(args: argparse.Namespace) -> list[str]:
    """Return the SOURCE arguments as they were typed."""
    return args.sources


def get_source_option_files(args: argparse.Namespace) -> list[PathName | None]:
    """Return the files that the source options name, which no output may replace."""
    return [args.camera, args.ca_file]


def build_source_options(args: argparse.Namespace, threads: int = 1) -> SourceOptions:
    """Return the source options, with `threads` decoder threads. Reads the `--camera` file."""
    camera = None
    if args.camera:
        from lipe.io.camera_files import read_camera

        camera = read_camera(args.camera)
    fov = None if args.fov is None else math.radians(args.fov)
    return SourceOptions(
        fps=args.fps,
        rotate_deg=args.rotate,
        mirror=args.mirror,
        camera=camera,
        fov=fov,
        thread_count=threads,
        stream=args.stream,
        capture_size=args.capture_size,
        capture_format=args.capture_format,
        ca_file=args.ca_file,
    )


def open_source_from_arguments(args: argparse.Namespace, threads: int = 1) -> Source:
    """Open the source that SOURCE and the source options describe."""
    from lipe.pipeline.stream_selection import open_face_stream  # Loads FFmpeg.
    from lipe.sources.factory import open_recording

    return open_face_stream(
        lambda options: open_recording(args.sources, options, print_message),
        build_source_options(args, threads),
        print_message,
    )
