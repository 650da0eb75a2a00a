"""Measure the tracker's CPU time, arithmetic, memory and start-up on real in-car clips. Linux only.

    python benchmarks/speed.py --cabins DIRECTORY [--frames N] [--sections tracking ...]

With the peers' options, Intel's pipeline processes the same frames in the same run on the same core.
"""

import argparse
import ast
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from arguments import add_path_options, create_parser
from cabin_data import AWAKE_CLIPS, read_clip
from clips import CONDITIONS, FULL_HD, UHD, VGA, make_reacquisition_frames, read_in_condition, resize_frame
from flops import count_flops, record_invocations
from markdown_table import print_columns, print_table
from peers import INTEL_OPTIONS, Peer, open_intel_peer
from process_memory import PEAK_RSS, PRIVATE, read_memory_mb

import lipe
from lipe.geometry import Array

MODES = {"Default": False, "`full_mesh=True`": True}
INTEL, MESH = "Intel's pipeline", "`mediapipe`'s mesh alone"
SECTIONS = "tracking", "resolution", "absence", "footprint"
REFERENCE_CLIP = "yawdd/videos/2.avi"  # For the sections that use one clip
FPS = 30
BATCH_FRAME_COUNT = 20  # Frames that one implementation processes before the next one runs
ABSENCE_S = 8  # Longer than the timeout of a lost track
REACQUISITION_TIMEOUT_S = 5
RESOLUTION_FRAME_COUNT = 240
RECORD_DTYPE = np.dtype([("cpu_ms", float), ("has_face", bool), ("gflops", float), ("is_state_a", bool)])

type Clip = Sequence[tuple[Array, float]]


def time_updates(tracker: lipe.Tracker, clip: Clip, invoked_graphs: list) -> Array:
    """Pass `clip` to `tracker`, and return one record of `RECORD_DTYPE` per frame."""
    calls = []
    for frame, time_s in clip:
        invoked_graphs.clear()
        start_s = time.process_time()
        gaze = tracker.update(frame, time_s)
        calls.append((time.process_time() - start_s, gaze, invoked_graphs.copy()))
    records = [
        (cpu_s * 1e3, gaze is not None, sum(map(count_flops, graphs)) / 1e9, bool(gaze and gaze.state == "A"))
        for cpu_s, gaze, graphs in calls
    ]
    return np.array(records, RECORD_DTYPE)


def run_interleaved(
    clip: Iterable[tuple[Array, float]], peer: Peer | None, invoked_graphs: list
) -> dict[str, Array]:
    """Return each implementation's records of `clip`. They alternate, so that load affects all alike."""
    trackers = {mode: lipe.Tracker(full_mesh=full_mesh) for mode, full_mesh in MODES.items()}
    records = defaultdict(list)
    for batch_index, batch in enumerate(itertools.batched(clip, BATCH_FRAME_COUNT, strict=False)):
        for mode, tracker in trackers.items():
            records[mode].append(time_updates(tracker, batch, invoked_graphs))
        if peer:
            results = peer.process_frames([frame for frame, _ in batch], reset=batch_index == 0)
            for name, field in ((INTEL, "cpu_s"), (MESH, "mesh_cpu_s")):
                rows = [(getattr(r, field) * 1e3, r.landmarks is not None, np.nan, False) for r in results]
                records[name].append(np.array(rows, RECORD_DTYPE))
    # The first frame includes loading the networks, which the footprint section measures.
    return {name: np.concatenate(batches)[1:] for name, batches in records.items()}


def select_tracked(records: dict[str, Array]) -> dict[str, Array]:
    """Keep the frames in which every implementation has a face, as it had in the previous frame."""
    has_face = np.all([rows["has_face"] for rows in records.values()], axis=0)
    is_tracked = has_face & np.r_[False, has_face[:-1]]
    return {name: rows[is_tracked] for name, rows in records.items()}


def get_peak_second_mean(values: Array) -> float:
    window = min(FPS, len(values))
    return np.convolve(values, np.ones(window) / window, "valid").max()


def summarize_tracking(clips: Sequence[dict[str, Array]], mode: str) -> dict[str, str]:
    all_frames, tracked = (
        {name: np.concatenate([records[name] for records in selection]) for name in clips[0]}
        for selection in (clips, [select_tracked(records) for records in clips])
    )
    cpu_ms, gflops = tracked[mode]["cpu_ms"], all_frames[mode]["gflops"]
    rows = {
        "`Tracker.update`, tracked frames": f"{cpu_ms.mean():.3f} ms",
        "`Tracker.update`, 99th percentile": f"{np.percentile(cpu_ms, 99):.2f} ms",
        "`Tracker.update`, all frames": f"{all_frames[mode]['cpu_ms'].mean():.3f} ms",
    }
    if INTEL in tracked:
        for name, label, records in (
            (INTEL, "tracked frames", tracked),
            (INTEL, "all frames", all_frames),
            (MESH, "tracked frames", tracked),
        ):
            peer_ms = records[name]["cpu_ms"].mean()
            rows[f"{name}, {label}"] = f"{peer_ms:.2f} ms, {peer_ms / records[mode]['cpu_ms'].mean():.1f}x"
        rows["Frames with a face, `mediapipe`"] = f"{all_frames[MESH]['has_face'].mean():.1%}"
    return rows | {
        "Frames with a face": f"{all_frames[mode]['has_face'].mean():.1%} of {len(gflops)}",
        "Tracked frames in State A": f"{tracked[mode]['is_state_a'].mean():.0%}",
        "GFLOPs per frame, mean": f"{gflops.mean():.4f}",
        "GFLOPs per frame, peak second": f"{get_peak_second_mean(gflops):.4f}",
    }


def report_tracking(args: argparse.Namespace, invoked_graphs: list) -> None:
    with open_intel_peer(args, stream=True) as peer:
        records = {
            condition: [
                run_interleaved(
                    read_in_condition(args.cabins / clip, condition, args.frames), peer, invoked_graphs
                )
                for clip in args.clips
            ]
            for condition in CONDITIONS
        }
    per_clip_ms = {}
    for condition, clips in records.items():
        print_columns(condition, {mode: summarize_tracking(clips, mode) for mode in MODES})
        for clip, clip_records in zip(args.clips, clips, strict=True):
            tracked = select_tracked(clip_records)
            per_clip_ms[clip, condition] = {
                name: rows["cpu_ms"].mean() for name, rows in tracked.items() if name != MESH
            }
    print_table(
        ["Clip (ms per tracked frame)", "Condition", *next(iter(per_clip_ms.values()))],
        ([*key, *row.values()] for key, row in per_clip_ms.items()),
    )


def report_resolution(clip: Clip, invoked_graphs: list) -> None:
    columns = {mode: {} for mode in MODES}
    for width, height in (VGA, FULL_HD, UHD):
        resized = ((resize_frame(frame, (width, height)), time_s) for frame, time_s in clip)
        for mode, rows in select_tracked(run_interleaved(resized, None, invoked_graphs)).items():
            columns[mode][f"{width}x{height}"] = f"{rows['cpu_ms'].mean():.3f} ms"
    print_columns("Frame size", columns)


def measure_absence(frames: dict[str, Array], full_mesh: bool, invoked_graphs: list) -> dict[str, str]:
    tracker, clock = lipe.Tracker(full_mesh=full_mesh), (index / FPS for index in itertools.count())

    def repeat_frame(name: str, count: int) -> Array:
        return time_updates(tracker, [(frames[name], next(clock)) for _ in range(count)], invoked_graphs)

    def measure_delay_ms(name: str, empty_frame_count: int) -> float:
        tracker.reset()
        repeat_frame("empty", empty_frame_count)
        indices = (i for i in range(REACQUISITION_TIMEOUT_S * FPS) if repeat_frame(name, 1)["has_face"][0])
        return next(indices, np.inf) * 1e3 / FPS

    repeat_frame("near", FPS)
    empty = repeat_frame("empty", ABSENCE_S * FPS)
    if empty["has_face"].any():
        raise SystemExit("a face was found in the frame whose face is masked")
    rows = {
        "`Tracker.update`, mean": f"{empty['cpu_ms'].mean():.2f} ms",
        "`Tracker.update`, peak second": f"{get_peak_second_mean(empty['cpu_ms']):.2f} ms",
        "GFLOPs per frame, peak second": f"{get_peak_second_mean(empty['gflops']):.3f}",
    }
    for name in ("near", "distant"):
        delay_ms = max(measure_delay_ms(name, count) for count in range(FPS // 2, FPS + 1))
        rows[f"Longest delay to detect a {name} face"] = f"{delay_ms:.0f} ms"
    return rows


def measure_footprint(frame_directory: Path, full_mesh: bool, start_count: int) -> dict[str, str]:
    def run_script(mode: str) -> dict[str, float]:
        command = [sys.executable, Path(__file__).with_name("footprint.py"), mode, frame_directory]
        command += ["--full-mesh"] if full_mesh else []
        return ast.literal_eval(subprocess.check_output(command, text=True))

    def measure_startup() -> tuple[float, float]:
        start_s = time.monotonic()
        result = run_script("startup")
        return result["monotonic_s"] - start_s, result["cpu_s"]

    wall_s, cpu_s = np.median([measure_startup() for _ in range(start_count)], axis=0)
    metrics = run_script("memory")
    return {
        "Private memory, tracking": f"{metrics['tracking_private_mb']:.1f} MB",
        "Private memory, with track losses": f"{metrics['overall_private_mb']:.1f} MB",
        "Peak RSS, tracking": f"{metrics['tracking_peak_mb']:.1f} MB",
        "Peak RSS, with track losses": f"{metrics['overall_peak_mb']:.1f} MB",
        "Process start to first gaze, wall clock": f"{wall_s:.2f} s",
        "Process start to first gaze, main thread's CPU": f"{cpu_s:.2f} s",
        "CPU of other threads, at start-up": f"{metrics['startup_threads_s']:.2f} s",
        "CPU of other threads, afterwards": f"{metrics['later_threads_fraction']:.1%}",
    }


def measure_command_memory(video: Path, full_mesh: bool) -> dict[str, str]:
    """Poll the memory of `lipe run`, which includes a video decoder."""
    private_mb = peak_mb = 0.0
    command = [sys.executable, "-m", "lipe", "run", video, "-o", "-", "--quiet"]
    command += ["--full-mesh"] if full_mesh else []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            private_mb = max(private_mb, read_memory_mb(PRIVATE, process.pid))
            peak_mb = max(peak_mb, read_memory_mb(PEAK_RSS, process.pid))
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"lipe run exited with status {process.returncode} on {video}")
    return {"`lipe run`, private memory": f"{private_mb:.0f} MB", "`lipe run`, peak RSS": f"{peak_mb:.0f} MB"}


def report_footprint(frames: dict[str, Array], video: Path, start_count: int) -> None:
    with tempfile.TemporaryDirectory() as directory:
        for name, frame in frames.items():
            np.save(Path(directory, name), frame)
        columns = {
            mode: measure_footprint(Path(directory), full_mesh, start_count)
            | measure_command_memory(video, full_mesh)
            for mode, full_mesh in MODES.items()
        }
    print_columns("A new process", columns)


def main() -> None:
    parser = create_parser(__doc__, "--cabins")
    add_path_options(parser, *INTEL_OPTIONS)
    parser.add_argument("--frames", type=int, help="use only the first N frames of each clip")
    parser.add_argument("--clips", nargs="+", default=list(AWAKE_CLIPS), help="paths relative to --cabins")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--starts", type=int, default=5, help="number of process starts (default 5)")
    args = parser.parse_args()
    video = args.cabins / REFERENCE_CLIP
    frames = make_reacquisition_frames(resize_frame(next(read_clip(video))[0], VGA))
    cores = os.sched_getaffinity(0)

    os.sched_setaffinity(0, {max(cores)})  # The peer inherits the affinity.
    cv2.setNumThreads(1)  # Worker threads would spin after resizing, and count as the tracker's CPU time.
    with record_invocations() as invoked_graphs:
        if "tracking" in args.sections:
            report_tracking(args, invoked_graphs)
        if "resolution" in args.sections:
            report_resolution(list(read_clip(video, args.frames or RESOLUTION_FRAME_COUNT)), invoked_graphs)
        if "absence" in args.sections:
            columns = {mode: measure_absence(frames, MODES[mode], invoked_graphs) for mode in MODES}
            print_columns("No face in view", columns)
    if "footprint" in args.sections:
        os.sched_setaffinity(0, cores)  # A thread pool shows only if the process may use several cores.
        report_footprint(frames, video, args.starts)


if __name__ == "__main__":
    main()
