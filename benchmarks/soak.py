"""Run `lipe monitor` unattended on loopback, with a real RTSP server and a real gpsd. Linux only.

    python benchmarks/soak.py faults      kill the server, gpsd and LIPE, then check alerts, files and memory
    python benchmarks/soak.py overhead    latency, CPU and memory with the unattended options off and on

The camera is the demo drive in a loop, without re-encoding. The alarm plays to SDL's dummy device.
The servers need the system packages in .ci/run.
"""

import argparse
import json
import math
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from datetime import datetime
from importlib.resources import files
from pathlib import Path

import av
import numpy as np
import psutil

TEST_DIRECTORY = Path(__file__).parents[1] / "tests"
DEMO_VIDEO = str(files("lipe") / "data/demo-drive.mp4")
DEMO_DURATION_S = 30
ALERT_TIMES_S = {"long_distraction": 21.5, "microsleep": 26.5}
"""The start of the scripted behavior plus the rule's threshold."""
MAX_EARLY_S, MAX_LATE_S = 1.5, 4.0
"""The window around an expected time. The stream starts some time after the connection is seen."""
LAST_KEYFRAME_S = 20
SPEED_KMH = 80
RESTART_DELAY_S = 2.0
KILL_COUNTS = {"lipe": 4, "server": 6, "gpsd": 6}
LIPE_KILL_FRACTION = 0.25
"""LIPE is killed only in this first part of the run, so that the rest shows the memory of one process."""
WARM_UP_S = 120


class Service:
    """A subprocess that can be killed with its children and started again."""

    def __init__(self, command: list, **options) -> None:
        self.command, self.options = [str(part) for part in command], options
        self.start()

    def start(self) -> None:
        self.process = psutil.Popen(self.command, **self.options)
        self.restart_s = math.inf

    def close(self) -> None:
        if self.process.poll() is None:
            for process in [*self.process.children(), self.process]:
                try:
                    process.kill()
                except psutil.NoSuchProcess:
                    continue
            self.process.wait()


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def write_looped_video(path: Path, start_s: int, duration_s: float) -> None:
    """Repeat the demo from the keyframe at `start_s` to its end, by copying packets."""
    loop_s = DEMO_DURATION_S - start_s
    with av.open(path, "w") as output:
        for loop in range(math.ceil(duration_s / loop_s) + 2):
            with av.open(DEMO_VIDEO) as demo:
                if not loop:
                    stream = output.add_stream_from_template(demo.streams.video[0])
                for packet in demo.demux(video=0):
                    if packet.pts is not None and packet.pts * packet.time_base >= start_s:
                        offset = round((loop * loop_s - start_s) / packet.time_base)
                        packet.pts, packet.dts, packet.stream = (
                            packet.pts + offset,
                            packet.dts + offset,
                            stream,
                        )
                        output.mux(packet)


def start_servers(stack: ExitStack, directory: Path, video: Path) -> tuple[Service, Service, str, str]:
    """Return the RTSP server, gpsd and their URLs."""
    rtsp_port, gpsd_port = find_free_port(), find_free_port()
    rtsp_command = ["/usr/bin/python3", TEST_DIRECTORY / "rtsp_server.py", video, rtsp_port, "driver", "soak"]
    server = stack.enter_context(closing(Service(rtsp_command, stdout=subprocess.DEVNULL)))
    gpsd_command = [sys.executable, TEST_DIRECTORY / "gpsd_server.py", directory, gpsd_port, SPEED_KMH]
    gpsd = stack.enter_context(closing(Service(gpsd_command, stderr=subprocess.DEVNULL)))
    while not server.process.net_connections("tcp"):
        time.sleep(0.1)
    return server, gpsd, f"rtsp://driver:soak@127.0.0.1:{rtsp_port}/cabin", f"gpsd://127.0.0.1:{gpsd_port}"


def get_unattended_options(directory: Path, gpsd_url: str) -> list:
    hook = f"dd of={directory / 'hook.jsonl'} oflag=append conv=notrunc bs=4096 status=none"
    return ["--log-dir", directory / "log", "--sound", "--speed", gpsd_url, "--on-alert", hook]


def start_monitor(arguments: list, **options) -> Service:
    environment = os.environ | {"SDL_AUDIODRIVER": "dummy"}
    return Service([sys.executable, "-m", "lipe", "monitor", *arguments], env=environment, **options)


def read_private_mb(process: psutil.Process) -> float:
    match = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(match[1]) * 1024 / 1e6 if match else math.nan


def read_json_lines(paths) -> list[dict]:
    return [json.loads(line) for path in sorted(paths) for line in path.read_text().splitlines()]


def run_faults(directory: Path, duration_s: float, seed: int) -> bool:
    """Print the results, and return whether alerts were expected and none was lost, doubled or spurious."""
    rng = random.Random(seed)
    kills = sorted(
        (
            (index + rng.uniform(0.2, 0.9))
            / count
            * duration_s
            * (LIPE_KILL_FRACTION if name == "lipe" else 1),
            name,
        )
        for name, count in KILL_COUNTS.items()
        for index in range(count)
    )
    write_looped_video(directory / "camera.mp4", 0, duration_s)
    connections: dict[tuple, list[float]] = {}
    samples, kill_counts, exit_statuses = [], Counter(), []
    with ExitStack() as stack:
        server, gpsd, rtsp_url, gpsd_url = start_servers(stack, directory, directory / "camera.mp4")
        arguments = [rtsp_url, *get_unattended_options(directory, gpsd_url), "--clips", "--max-clips-mb", 10]
        stderr = stack.enter_context((directory / "stderr.txt").open("w"))
        lipe = stack.enter_context(
            closing(start_monitor(arguments, stdout=subprocess.DEVNULL, stderr=stderr))
        )
        services, start_s = {"lipe": lipe, "server": server, "gpsd": gpsd}, time.time()
        while (now_s := time.time()) < start_s + duration_s:
            # A kill that is due waits until its target is running.
            if kills and now_s - start_s >= kills[0][0] and services[kills[0][1]].process.poll() is None:
                name = kills.pop(0)[1]
                services[name].close()
                services[name].restart_s = now_s + (RESTART_DELAY_S if name == "lipe" else rng.uniform(3, 15))
                kill_counts[name] += 1
            if lipe.process.poll() is None:
                process = lipe.process
                samples.append(
                    (process.pid, now_s, read_private_mb(process), process.num_fds(), process.num_threads())
                )
            elif lipe.restart_s == math.inf:  # It exits if the camera is absent at its start.
                exit_statuses.append(lipe.process.returncode)
                lipe.restart_s = now_s + RESTART_DELAY_S
            for service in services.values():
                if now_s >= service.restart_s:
                    service.start()
            if server.process.poll() is None:
                for connection in server.process.net_connections("tcp"):
                    if connection.status == psutil.CONN_ESTABLISHED:
                        connections.setdefault((server.process.pid, connection.raddr), [now_s, now_s])[1] = (
                            now_s
                        )
            time.sleep(0.2)
        if lipe.process.poll() is None:
            lipe.process.terminate()
            exit_statuses.append(lipe.process.wait())
    print(
        f"{duration_s / 60:g} minutes; SIGKILL: {dict(kill_counts)}; exit statuses without it: {exit_statuses}"
    )
    print_memory(np.array([sample[1:] for sample in samples if sample[0] == samples[-1][0]]))
    records = read_json_lines((directory / "log").glob("*.jsonl"))
    print_files(directory, records)
    counts = match_alerts(
        [record for record in records if record["phase"] == "start"], list(connections.values())
    )
    print(f"alerts over {len(connections)} connections: {counts}")
    return counts["expected"] > 0 and not (counts["lost"] or counts["doubled"] or counts["spurious"])


def match_alerts(starts: list[dict], connections: list[list[float]]) -> dict[str, int]:
    """Compare start records with the script. The server plays from time 0 for each connection (start, end)."""
    unmatched = [
        (record["event"], datetime.fromisoformat(record["time_utc"]).timestamp())
        for record in starts
        if record["event"] in ALERT_TIMES_S
    ]
    counts = dict.fromkeys(["expected", "lost", "doubled", "spurious", "at an outage"], 0)
    for start_s, end_s in connections:
        for name, offset_s in ALERT_TIMES_S.items():
            for due_s in np.arange(start_s + offset_s, end_s + MAX_EARLY_S, DEMO_DURATION_S):
                matches = [
                    alert
                    for alert in unmatched
                    if alert[0] == name and -MAX_EARLY_S <= alert[1] - due_s <= MAX_LATE_S
                ]
                unmatched = [alert for alert in unmatched if alert not in matches]
                counts["doubled"] += max(len(matches) - 1, 0)
                if due_s + MAX_LATE_S <= end_s:
                    counts["expected"] += 1
                    counts["lost"] += not matches
                else:
                    counts["at an outage"] += bool(matches)
    for _, time_s in unmatched:
        is_connected = any(start_s + MAX_LATE_S <= time_s <= end_s for start_s, end_s in connections)
        counts["spurious" if is_connected else "at an outage"] += 1
    return counts


def print_memory(samples: np.ndarray) -> None:
    """Summarize the rows (time, private MB, descriptors, threads) of the last process."""
    ages_s = samples[:, 0] - samples[0, 0]
    samples = samples[ages_s >= min(WARM_UP_S, ages_s[-1] / 2)]
    print(f"last process, {ages_s[-1] / 60:.1f} minutes, by quarter after the warm-up:")
    for column, label in enumerate(["private MB", "descriptors", "threads"], 1):
        medians = [f"{np.nanmedian(quarter):.1f}" for quarter in np.array_split(samples[:, column], 4)]
        print(f"  {label}: medians {', '.join(medians)}; maximum {np.nanmax(samples[:, column]):.1f}")


def print_files(directory: Path, records: list[dict]) -> None:
    """Count the records and decode every clip. An unreadable file raises an exception."""
    starts = [record for record in records if record["phase"] == "start"]
    ended_ids = {record["id"] for record in records if record["phase"] == "end"}
    hook_counts = Counter(record["id"] for record in read_json_lines(directory.glob("hook.jsonl")))
    print(f"start records: {dict(Counter(record['event'] for record in starts))}")
    print(f"  without an end: {sum(record['id'] not in ended_ids for record in starts)}")
    print(f"  by speed: {dict(Counter(record['speed_kmh'] for record in starts))}")
    print(f"  by runs of the alert command: {dict(Counter(hook_counts[record['id']] for record in starts))}")
    clips, frame_counts = list(directory.glob("log/clips/*Z-*.mp4")), []
    for path in clips:
        with av.open(path) as container:
            frame_counts.append(sum(1 for _ in container.decode()))
    print(
        f"clips: {len({record['clip'] for record in starts} - {None})} named, {len(clips)} kept in "
        f"{sum(path.stat().st_size for path in clips) / 1e6:.1f} MB, "
        f"with {min(frame_counts, default=0)} to {max(frame_counts, default=0)} frames"
    )


def run_overhead(directory: Path, run_duration_s: float, round_count: int) -> None:
    """Run each configuration in turn on the demo's last 10 s, which raise two alerts."""
    road, rules = directory / "road.json", directory / "rules.toml"
    rules.write_text("long_distraction_s = 1")
    start_monitor(
        [DEMO_VIDEO, "--save-road", road], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ).process.wait()
    write_looped_video(directory / "camera.mp4", LAST_KEYFRAME_S, run_duration_s)
    results = defaultdict(list)
    with ExitStack() as stack:
        _, _, rtsp_url, gpsd_url = start_servers(stack, directory, directory / "camera.mp4")
        unattended = get_unattended_options(directory, gpsd_url)
        configurations = {"All off": [], "All but clips": unattended, "All on": [*unattended, "--clips"]}
        for _ in range(round_count):
            for name, options in configurations.items():
                arguments = [rtsp_url, "--road", road, "--rules", rules, "-v", *options]
                results[name].append(measure_run(arguments, directory / "stderr.txt", run_duration_s))
    print(
        "| Options | Alerts | Median latency, ms | 95th percentile | Maximum | CPU, % of a core | Private MB |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, runs in results.items():
        latencies, cpu_percentages, private_mb = zip(*runs, strict=True)
        latencies_ms = 1000 * np.concatenate(latencies)
        percentiles = " | ".join(f"{value:.1f}" for value in np.percentile(latencies_ms, [50, 95, 100]))
        print(
            f"| {name} | {len(latencies_ms)} | {percentiles} | {np.mean(cpu_percentages):.1f} | {max(private_mb):.0f} |"
        )


def measure_run(arguments: list, log: Path, duration_s: float) -> tuple[list[float], float, float]:
    """Return the delays from a decoded frame to its alert on standard output, CPU in %, and private MB."""
    with (
        log.open("w") as stderr,
        closing(start_monitor(arguments, stdout=subprocess.PIPE, stderr=stderr)) as lipe,
    ):
        alerts, private_mb = [], []
        for line in lipe.process.stdout:
            alerts.append((time.perf_counter(), json.loads(line)["time_s"]))
            private_mb.append(read_private_mb(lipe.process))
            if len(alerts) == 1:
                lipe.process.cpu_percent()  # Starts the interval, which excludes start-up.
            elif alerts[-1][1] - alerts[0][1] >= duration_s:
                cpu_percentage = lipe.process.cpu_percent()
                break
        else:
            raise RuntimeError(f"lipe monitor ended early:\n{log.read_text()}")
    origin_s = float(re.search(r"time 0 is at perf_counter ([\d.]+)", log.read_text())[1])
    return [received_s - origin_s - time_s for received_s, time_s in alerts], cpu_percentage, max(private_mb)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=["faults", "overhead"])
    parser.add_argument("--minutes", type=float, default=32, help="duration of faults (default 32)")
    parser.add_argument("--seed", type=int, default=0, help="of the kill times")
    parser.add_argument(
        "--rounds", type=int, default=5, help="runs of each configuration in overhead (default 5)"
    )
    parser.add_argument(
        "--seconds", type=float, default=29, help="duration of each of those runs (default 29)"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new directory for the logs and clips")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        directory = (args.keep or Path(temporary)).absolute()
        directory.mkdir(exist_ok=not args.keep)
        has_passed = True
        if args.mode == "faults":
            has_passed = run_faults(directory, 60 * args.minutes, args.seed)
        else:
            run_overhead(directory, args.seconds, args.rounds)
    print(f"load average over 15 minutes: {os.getloadavg()[2]:.1f} on {os.process_cpu_count()} cores")
    return 0 if has_passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
