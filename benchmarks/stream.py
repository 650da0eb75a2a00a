"""Measure the accuracy of `Tracker.update`, in the default mode against `full_mesh=True`.

    python benchmarks/stream.py CACHE_DIRECTORY [--cabins DIRECTORY] [--data DIRECTORY] [--all-settings]

Rendered sequences give the error, the lag and the deviation during blinks; they are rendered into
CACHE_DIRECTORY once. The clips of --cabins give the disagreement between the two modes, and those of --data give
jitter and blink detection. Requires the train extra.
"""

import argparse
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from arguments import add_path_options, create_parser
from cabin_data import AWAKE_CLIPS, read_clip
from clips import CONDITIONS, CROWD_CLIP, HEAD_TURN_CLIP, PHONE_CLIP, read_in_condition
from markdown_table import print_table

from lipe import Camera, Gaze, Tracker
from lipe.geometry import Array, angle_between
from lipe.synthetic.script import Closure, Fixation, Script
from lipe.synthetic.sequence import Sequence
from lipe.synthetic.sequence_writer import write_video
from lipe.tables.csv_reader import read_table

FPS, SIZE, DURATION_S = 30, (256, 256), 12
MOUNTS_AND_LIGHTS = [
    ("column", "day"),
    ("dash", "infrared"),
    ("frontal", "day"),
    ("pillar", "day"),
    ("column", "infrared"),
    ("mirror", "sun"),
]
SACCADE_FRAMES = range(30, 162, 22)  # 22 frames apart, to meet every phase of the State A schedule
HEAD_TURN_TIMES_S = (6.8, 7.6, 8.6, 9.4, 11.0)
BLINK_FRAMES = (180, 312)
MIN_LABEL_OPENNESS = 0.9

PHONE_FIXATIONS = np.s_[10:111], np.s_[150:236]
# Model-labelled: the first and last frame of each blink.
REAL_BLINKS = {
    HEAD_TURN_CLIP: [(191, 193), (201, 203)],
    CROWD_CLIP: [(51, 54), (76, 89), (113, 116), (157, 160), (211, 213), (259, 262)],
    PHONE_CLIP: [],
}

DEFAULT, FULL_MESH = "Default", "`full_mesh=True`"
MODES = {DEFAULT: {}, FULL_MESH: {"full_mesh": True}}
ALL_SETTINGS = MODES | {
    "`full_mesh=True, period=1`": {"full_mesh": True, "period": 1},
    "`period=1`": {"period": 1},
    "`period=6`": {"period": 6},
    '`filter="ema"`': {"filter": "ema"},
    '`filter="none"`': {"filter": "none"},
}

type Clip = Iterable[tuple[Array, float]]
type Gazes = list[Gaze | None]


class LabeledVideo(NamedTuple):
    path: Path
    camera: Camera
    ground_truth: Array
    """(frame_count, 3): unit vectors, NaN while the eyelids are lowered."""


def create_script(rng: np.random.Generator) -> Script:
    """Return six 20-degree saccades with a stationary head, then five head turns and two blinks."""
    saccades = [
        Fixation(frame_index / FPS, 0, math.radians(20) * (1 - index % 2), 0, 0)
        for index, frame_index in enumerate(SACCADE_FRAMES)
    ]
    turns = [Fixation(at_s, *np.radians(rng.uniform((-25, -25), (10, 35)))) for at_s in HEAD_TURN_TIMES_S]
    return Script(DURATION_S, [*saccades, *turns, *(Closure(index / FPS) for index in BLINK_FRAMES)])


def get_or_render_videos(args: argparse.Namespace) -> Iterator[LabeledVideo]:
    args.cache_directory.mkdir(parents=True, exist_ok=True)
    for seed, (mount, light) in enumerate(MOUNTS_AND_LIGHTS[: args.sequences], args.seed):
        eyewear = "glasses" if seed % 3 == 0 else "none"
        sequence = Sequence(
            create_script(np.random.default_rng(seed)), seed, mount, eyewear, light, FPS, SIZE
        )
        frame_count = min(args.rendered_frames, DURATION_S * FPS)
        path = args.cache_directory / f"{seed}-{mount}-{light}-{frame_count}.mp4"
        if not path.exists():
            write_video(itertools.islice(sequence, frame_count), path)
        table = read_table(path.with_suffix(".csv"), numbers=["gaze_x", "gaze_y", "gaze_z", "openness_left"])
        vectors = np.stack([table[f"gaze_{axis}"] for axis in "xyz"], axis=1)
        vectors[table["openness_left"] <= MIN_LABEL_OPENNESS] = np.nan
        yield LabeledVideo(path, sequence.camera, vectors)


def track_clip(clip: Clip, settings: dict[str, dict], **options: object) -> dict[str, Gazes]:
    """Decode `clip` once, and return the results of one tracker for each of `settings`."""
    trackers = {name: Tracker(**options, **setting) for name, setting in settings.items()}
    gazes = {name: [] for name in settings}
    for frame, time_s in clip:
        for name, tracker in trackers.items():
            gazes[name].append(tracker.update(frame, time_s))
    return gazes


def get_vectors(gazes: Iterable[Gaze | None]) -> Array:
    return np.array([gaze.vector if gaze else [np.nan] * 3 for gaze in gazes])


def get_angles_deg(first: Array, second: Array) -> Array:
    return np.degrees(angle_between(first, second))


def get_lags_ms(vectors: Array) -> Iterator[float]:
    """Yield the time from the start of each saccade until the output has made 90% of its final change."""
    for start in SACCADE_FRAMES:
        if len(response := vectors[start : start + 21]) == 21:
            before, after = np.nanmedian(vectors[start - 7 : start], 0), np.nanmedian(response[13:], 0)
            progress = (response - before) @ (after - before) / np.sum((after - before) ** 2)
            yield np.argmax(progress >= 0.9) * 1000 / FPS


def get_blink_deviations_deg(vectors: Array) -> Iterator[float]:
    """Yield the largest angle between the output during each blink and the output before it."""
    for start in BLINK_FRAMES:
        if len(response := vectors[start : start + 11]) == 11:
            yield np.nanmax(get_angles_deg(response, np.nanmedian(vectors[start - 5 : start], 0)))


def report_rendered(videos: list[LabeledVideo], settings: dict[str, dict], model: str) -> None:
    results = [track_clip(read_clip(v.path), settings, camera=v.camera, model=model) for v in videos]
    streams = {name: [get_vectors(gazes[name]) for gazes in results] for name in settings}
    ground_truth = np.concatenate([video.ground_truth for video in videos])
    errors = {name: get_angles_deg(np.concatenate(runs), ground_truth) for name, runs in streams.items()}
    rows = [
        [
            name,
            np.nanmean(errors[name]),
            f"{np.nanmean(errors[name] - errors[FULL_MESH]):+.2f}",
            np.nanmean(get_angles_deg(np.concatenate(runs), np.concatenate(streams[FULL_MESH]))),
            f"{np.isfinite(errors[name]).sum() / np.isfinite(ground_truth[:, 0]).sum():.1%}",
            f"{np.median([lag for run in runs for lag in get_lags_ms(run)]):.0f} ms",
            np.median([deviation for run in runs for deviation in get_blink_deviations_deg(run)]),
        ]
        for name, runs in streams.items()
    ]
    header = ["Rendered sequences", "Error", "Added error", "Disagreement", "Coverage", "Lag"]
    print_table([*header, "Blink deviation"], rows)


def compare_modes(gazes: dict[str, Gazes]) -> list[object]:
    """Return the cells that compare the default mode with `full_mesh=True`."""
    default, full_mesh = get_vectors(gazes[DEFAULT]), get_vectors(gazes[FULL_MESH])
    angles = get_angles_deg(default, full_mesh)
    return [
        len(angles),
        np.nanmean(angles),
        np.nanpercentile(angles, 95),
        *(f"{np.isfinite(vectors[:, 0]).mean():.1%}" for vectors in (default, full_mesh)),
    ]


def report_cabins(args: argparse.Namespace) -> None:
    for condition in CONDITIONS:
        results = {
            clip: track_clip(
                read_in_condition(args.cabins / clip, condition, args.frames), MODES, model=args.model
            )
            for clip in args.clips
        }
        results["All"] = {
            mode: [gaze for gazes in results.values() for gaze in gazes[mode]] for mode in MODES
        }
        print_table(
            [condition, "Frames", "Disagreement", "95th percentile", "Coverage", f"Coverage, {FULL_MESH}"],
            ([clip, *compare_modes(gazes)] for clip, gazes in results.items()),
        )


def report_fixations(args: argparse.Namespace, settings: dict[str, dict]) -> None:
    """Print the RMS angle about each fixation's mean, and the change in yaw between the two fixations."""
    rows = []
    clip = read_clip(args.data / PHONE_CLIP, args.frames)
    for name, gazes in track_clip(clip, settings, model=args.model).items():
        vectors, yaws = get_vectors(gazes), np.degrees([gaze.yaw if gaze else np.nan for gaze in gazes])
        angles = [get_angles_deg(vectors[span], np.nanmean(vectors[span], 0)) for span in PHONE_FIXATIONS]
        before, after = (np.nanmedian(yaws[span]) for span in PHONE_FIXATIONS)
        rows.append([name, np.sqrt(np.nanmean(np.concatenate(angles) ** 2)), f"{after - before:+.1f}"])
    print_table(["Real fixations", "Jitter", "Change in yaw"], rows)


def score_blinks(args: argparse.Namespace, clip: str) -> list[str]:
    driver = "left" if clip == CROWD_CLIP else "largest"
    frames = read_clip(args.data / clip, args.frames)
    gazes = track_clip(frames, {DEFAULT: {}}, model=args.model, driver=driver)[DEFAULT]
    is_head_source = np.array([bool(gaze and gaze.source == "head") for gaze in gazes])
    blinks = [(first, last) for first, last in REAL_BLINKS[clip] if last < len(gazes)]
    detected_count = sum(is_head_source[first : last + 1].any() for first, last in blinks)
    for first, last in blinks:
        is_head_source[first - 2 : last + 4] = False
    return [Path(clip).name, f"{detected_count} of {len(blinks)}", f"{is_head_source.mean():.1%}"]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("cache_directory", type=Path, help="where the rendered sequences are stored")
    add_path_options(parser, "--cabins", "--data")
    parser.add_argument("--model", default="default")
    parser.add_argument("--all-settings", action="store_true", help="also compare periods and filters")
    parser.add_argument("--seed", type=int, default=200, help="of the first driver; use 100 for tuning")
    parser.add_argument("--sequences", type=int, default=len(MOUNTS_AND_LIGHTS), help="0 to 6 (default 6)")
    parser.add_argument("--rendered-frames", type=int, default=DURATION_S * FPS, help="per sequence")
    parser.add_argument("--frames", type=int, help="use only the first N frames of each real clip")
    parser.add_argument("--clips", nargs="+", default=list(AWAKE_CLIPS), help="paths relative to --cabins")
    args = parser.parse_args()
    settings = ALL_SETTINGS if args.all_settings else MODES
    if videos := list(get_or_render_videos(args)):
        report_rendered(videos, settings, args.model)
    if args.cabins:
        report_cabins(args)
    if args.data:
        report_fixations(args, settings)
        print_table(
            ["Clip", "Blinks detected", "Other frames with `source` head"],
            (score_blinks(args, clip) for clip in REAL_BLINKS),
        )


if __name__ == "__main__":
    main()
