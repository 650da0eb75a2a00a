import os
import socket
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from queue import Queue

import psutil
import pytest
from video_helpers import wait_until

from lipe import LipeError
from lipe.pipeline import vehicle_speed
from lipe.pipeline.vehicle_speed import LiveSpeed, SpeedLineParser, open_speed
from lipe.sources.base import Source, SourceOptions
from lipe.sources.gpsd import parse_gpsd_url


class Camera(Source):
    is_live = True

    def __init__(self):
        super().__init__("camera", SourceOptions(), print)


@contextmanager
def run_gpsd(port, speed_kmh):
    """Run gpsd, and end it with SIGKILL."""
    script = Path(__file__).parents[1] / "gpsd_server.py"
    with (
        tempfile.TemporaryDirectory() as directory,  # `tmp_path` is too long for the control socket.
        subprocess.Popen([sys.executable, script, directory, str(port), str(speed_kmh)]) as gpsfake,
    ):
        try:
            yield
        finally:
            for child in psutil.Process(gpsfake.pid).children():
                child.kill()
            gpsfake.kill()


@pytest.mark.skipif(not Path("/usr/bin/gpsfake").exists(), reason="needs gpsd, gpsd-clients and python3-gps")
def test_gpsd_speed_is_unknown_after_kill_and_returns_after_restart():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    warnings = []
    with open_speed(f"gpsd://127.0.0.1:{port}", Camera(), warnings.append) as get_speed:
        with run_gpsd(port, 0):
            wait_until(lambda: get_speed(0) == 0)
        wait_until(lambda: get_speed(0) is None and warnings and "is unknown" in warnings[-1])
        with run_gpsd(port, 80):
            wait_until(lambda: get_speed(0) == pytest.approx(80, abs=0.01))
    assert warnings[-1].endswith("is known again")


def write_until_read(path, text, get_speed, expected):
    """Append `text` until it is read: rows that precede the reader's start are skipped."""

    def write_and_compare():
        with path.open("a") as file:
            file.write(text)
        return get_speed(0) == expected

    wait_until(write_and_compare)


def test_growing_file_gives_newest_row_across_rotation_and_truncation(tmp_path):
    path = tmp_path / "speed.csv"
    path.write_text("Speed (kmh);time_s\n0;0\n")
    with open_speed(str(path), Camera(), print) as get_speed:
        write_until_read(path, "62,5;1\n", get_speed, 62.5)
        (tmp_path / "new.csv").write_text("time_s,speed_kmh\n")
        (tmp_path / "new.csv").replace(path)
        write_until_read(path, "2,70\n", get_speed, 70)
        path.write_text("")
        write_until_read(path, "3,0\n", get_speed, 0)


def test_fifo_opens_without_writer_and_accepts_successive_writers(tmp_path):
    os.mkfifo(path := tmp_path / "speed")
    with open_speed(str(path), Camera(), print) as get_speed:
        assert get_speed(0) is None
        write_until_read(path, "time_s,speed_kmh\n0,30\n", get_speed, 30)
        write_until_read(path, "1,40\n", get_speed, 40)


def test_file_with_piped_source_is_recorded_log_until_it_grows(tmp_path):
    path, source = tmp_path / "speed.csv", Source("pipe", SourceOptions(), print)
    path.write_text("time_s,speed_kmh\n0,10\n1,20\n")
    source.is_pipe = True
    with open_speed(str(path), source, print) as get_speed:
        assert [get_speed(0), get_speed(1)] == [10, 20]
        write_until_read(path, "2,30\n", get_speed, 30)


def test_live_speed_expires_after_three_typical_intervals():
    now_s, speeds, warnings = 0.0, Queue(), []

    def read_speeds(stop):
        while True:
            yield speeds.get()
            speeds.task_done()

    with closing(LiveSpeed("test", read_speeds, warnings.append, lambda: now_s)) as live_speed:
        for arrival_s in 0.0, 2.0, 4.0:
            now_s = arrival_s
            speeds.put(0.0)
            speeds.join()
        now_s = 9.9
        assert (live_speed.poll_speed(), warnings) == (0, [])
        now_s = 10.1
        assert [live_speed.poll_speed(), live_speed.poll_speed()] == [None, None]
        assert warnings == ["the speed from test is unknown (no recent value), so driving is assumed"]
        speeds.put(-1.0)
        speeds.join()
        assert live_speed.poll_speed() is None


def test_live_speed_reconnects_after_unexpected_exception(monkeypatch):
    monkeypatch.setattr(vehicle_speed, "RETRY_INTERVAL_S", 0.01)
    divisors = [0]

    def read_speeds(stop):
        yield 50 / (divisors.pop() if divisors else 1)

    with closing(LiveSpeed("test", read_speeds, print)) as live_speed:
        wait_until(lambda: live_speed.poll_speed() == 50)


@pytest.mark.parametrize(
    ("header", "line", "expected"),
    [
        ("", "62.5", 62.5),
        ("", "1700000000.2, 62.5", 62.5),
        ("", '{"time_s": 1, "speed_kmh": 62.5}', 62.5),
        ("rpm\tspeed_kmh\ttime_s", "900\t62,5\t3", 62.5),
        ("time_s,speed_kmh", "3,", None),
        ("time_s,speed_kmh", "3", None),
        ("", "1,2,3", None),
        ("", "NO DATA", None),
        ("", '{"speed_kmh": null}', None),
    ],
)
def test_speed_line_parser_returns_speed_or_none(header, line, expected):
    parser = SpeedLineParser()
    assert parser.parse_header(header) == bool(header)
    assert parser.parse_speed(line) == expected


def test_parse_gpsd_url_applies_default_port():
    assert [parse_gpsd_url(url) for url in ("gpsd://box", "GPSD://[::1]:3000/")] == [
        ("box", 2947),
        ("::1", 3000),
    ]


@pytest.mark.parametrize("url", ["gpsd://", "gpsd://box:port", "gpsd://box:99999", "gpsd://box/dev/ttyUSB0"])
def test_parse_gpsd_url_rejects_other_forms(url):
    with pytest.raises(LipeError, match="must be gpsd://HOST"):
        parse_gpsd_url(url)
