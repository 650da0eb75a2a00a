"""`lipe check`: whether the camera is mounted well enough, and what to change. `docs/mounting.md` has the limits."""

import argparse
import math
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from lipe.cli import arguments, source_arguments
from lipe.cli.console import print_message
from lipe.cli.exit_status import ExitStatus
from lipe.pipeline.face_size import MIN_PUPIL_DISTANCE_PX
from lipe.pipeline.mounting import MountingMeasurements, measure_mounting

DEFAULT_DURATION_S = 5
MIN_FACE_FRACTION = 0.9
MIN_READABLE_FRACTION = 0.7
RECOMMENDED_PUPIL_DISTANCE_PX = 40
MIN_EDGE_MARGIN = 0.75  # pupil distances
MAX_CAMERA_ANGLE_DEG = 40
MAX_ROLL_DEG = 45
MIN_SKIN_LEVEL, MAX_SKIN_LEVEL = 30, 240
MAX_GLARE_FRACTION = 0.25
MIN_FPS, RECOMMENDED_FPS = 10, 20
MAX_OTHER_FACE_RATIO = 0.8


class Criterion(NamedTuple):
    """One line of the result."""

    name: str
    measurement: str
    passes: bool
    advice: str
    """What to change if it fails or is marginal."""
    is_marginal: bool = False
    """Whether to give the advice although it passes."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    source_arguments.add_source_positional(parser)
    parser.add_argument(
        "--duration",
        type=arguments.parse_positive_int,
        default=DEFAULT_DURATION_S,
        metavar="SECONDS",
        help=f"how long to measure (default {DEFAULT_DURATION_S})",
    )
    source_arguments.add_source_arguments(parser)
    arguments.add_tracker_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Print each criterion and the verdict. Return success only if all criteria pass."""
    tracker_options = arguments.build_tracker_options(args)
    with closing(source_arguments.open_source_from_arguments(args, args.threads or 1)) as source:
        if source.is_live:
            print_message(
                f"measuring for {args.duration} s: sit in the driving position and look at the road"
            )
        criteria = list(evaluate_criteria(measure_mounting(source, tracker_options, args.duration)))
    for criterion in criteria:
        status = "FAIL" if not criterion.passes else "note" if criterion.is_marginal else "ok"
        print(f"{status:4}  {criterion.name:11}  {criterion.measurement}")
        if status != "ok":
            print(f"{'':19}{criterion.advice}")
    failed_names = [criterion.name for criterion in criteria if not criterion.passes]
    print(f"Not good enough: {', '.join(failed_names)}." if failed_names else "Good enough.")
    return ExitStatus.FAILURE if failed_names else ExitStatus.SUCCESS


def evaluate_criteria(measurements: MountingMeasurements) -> Iterator[Criterion]:
    """Yield the criteria that `measurements` allow to evaluate. Values are compared as they are printed."""
    face_count, frame_count = len(measurements.faces), measurements.frame_count - measurements.frozen_count
    yield Criterion(
        "face",
        f"found in {face_count} of {frame_count} frames (at least {MIN_FACE_FRACTION:.0%})",
        face_count >= MIN_FACE_FRACTION * frame_count,
        "Aim the camera at the driver's face, light the face, and remove anything that covers it.",
    )
    if measurements.frozen_count:
        measurement = f"one image repeats in {measurements.frozen_count} frames"
        yield Criterion(
            "frozen", measurement, False, "Restart the camera, and check its cable and its driver."
        )
    if face_count:
        yield from _evaluate_geometry(measurements)
    if face_count and measurements.get_median("edge_margin") > 0:
        yield from _evaluate_appearance(measurements)
    if measurements.source_fps is not None and measurements.processed_fps is not None:
        yield _evaluate_frame_rate(round(measurements.source_fps), round(measurements.processed_fps))


def _evaluate_geometry(measurements: MountingMeasurements) -> Iterator[Criterion]:
    distance_px = int(measurements.get_median("pupil_distance_px"))
    yield Criterion(
        "size",
        f"{distance_px} px between the pupils "
        f"(at least {MIN_PUPIL_DISTANCE_PX}; better {RECOMMENDED_PUPIL_DISTANCE_PX})",
        distance_px >= MIN_PUPIL_DISTANCE_PX,
        "Raise the resolution (--capture-size for a webcam), use a narrower lens, or move the camera closer.",
        is_marginal=distance_px < RECOMMENDED_PUPIL_DISTANCE_PX,
    )
    margin = round(measurements.get_median("edge_margin"), 2)
    yield Criterion(
        "framing",
        f"the eyes are {margin:.2f} pupil distances from the edge (at least {MIN_EDGE_MARGIN})",
        margin >= MIN_EDGE_MARGIN,
        "Aim the camera so that the eyes are nearer the center, or move it back.",
    )
    angle_deg = round(math.degrees(measurements.get_median("camera_angle")))
    yield Criterion(
        "angle",
        f"the camera is {angle_deg} degrees from the head's direction (at most {MAX_CAMERA_ANGLE_DEG})",
        angle_deg <= MAX_CAMERA_ANGLE_DEG,
        "Move the camera toward the driver's line of sight, for example to the steering column.",
    )
    # An inverted face alternates between -180 and 180 degrees, so a signed median could be 0.
    rolls_deg = sorted((round(math.degrees(face.roll)) for face in measurements.faces), key=abs)
    roll_deg = rolls_deg[len(rolls_deg) // 2]
    yield Criterion(
        "rotation",
        f"the face is rotated by {abs(roll_deg)} degrees (at most {MAX_ROLL_DEG})",
        abs(roll_deg) <= MAX_ROLL_DEG,
        f"Rotate the frames {round(-roll_deg / 90) * 90 % 360} degrees further with --rotate.",
    )
    ratio = round(measurements.other_face_ratio, 2)
    yield Criterion(
        "other faces",
        f"one is {ratio:.0%} of the driver's size (at most {MAX_OTHER_FACE_RATIO:.0%})" if ratio else "none",
        ratio <= MAX_OTHER_FACE_RATIO,
        "Select the driver with --driver left, right or x0,y0,x1,y1, or aim the camera at the driver alone.",
        is_marginal=ratio > 0,
    )


def _evaluate_appearance(measurements: MountingMeasurements) -> Iterator[Criterion]:
    level = round(measurements.get_median("skin_level"))
    yield Criterion(
        "exposure",
        f"the skin's gray level is {level} ({MIN_SKIN_LEVEL} to {MAX_SKIN_LEVEL})",
        MIN_SKIN_LEVEL <= level <= MAX_SKIN_LEVEL,
        "Raise the exposure, or add infrared light."
        if level < MIN_SKIN_LEVEL
        else "Reduce the exposure or the light.",
    )
    glare_fraction = round(measurements.get_fraction("has_glare"), 2)
    yield Criterion(
        "glare",
        f"on an eye in {glare_fraction:.0%} of the frames (at most {MAX_GLARE_FRACTION:.0%})",
        glare_fraction <= MAX_GLARE_FRACTION,
        "Move the camera or its light up, down or sideways until the reflection leaves the eyes.",
    )
    readable_fraction = round(measurements.get_fraction("has_readable_eyes"), 2)
    yield Criterion(
        "eyes",
        f"readable in {readable_fraction:.0%} of the frames (at least {MIN_READABLE_FRACTION:.0%})",
        readable_fraction >= MIN_READABLE_FRACTION,
        "Remove sunglasses or use an infrared camera; if eyelids or a frame cover the eyes, lower the camera.",
    )


def _evaluate_frame_rate(source_fps: int, processed_fps: int) -> Criterion:
    processed = f", of which {processed_fps} are processed" if processed_fps < source_fps else ""
    if source_fps < MIN_FPS or processed_fps >= min(source_fps, RECOMMENDED_FPS):
        advice = (
            "Raise the camera's frame rate. For a webcam, add light, or try --capture-format MJPG --fps 30."
        )
    else:
        advice = "This computer is too slow: reduce the resolution, or stop other programs."
    measurement = f"{source_fps} frames a second{processed} (at least {MIN_FPS}; better {RECOMMENDED_FPS})"
    return Criterion(
        "frame rate", measurement, processed_fps >= MIN_FPS, advice, processed_fps < RECOMMENDED_FPS
    )
