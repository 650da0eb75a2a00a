"""`lipe monitor` with a log directory, an alarm, an alert command and clips."""

import json
import os
import re
import resource
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import av
import numpy as np
import pytest
from scenarios import close_eyes, drive_attentively, look_at, watch_road, write_table
from video_helpers import run_cli, start_cli, wait_until, write_video

from lipe.pipeline.alerting import command

SCENARIO = [*drive_attentively(20), look_at("lap", 4), watch_road(3), close_eyes(2)]
DEPLOYMENT_PAGE = Path(__file__).parents[2] / "docs/deployment.md"


@pytest.fixture(autouse=True)
def gaze_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_table(tmp_path / "gaze.csv", SCENARIO)


@pytest.fixture
def faceless_video(tmp_path):
    """Return a video of 3 s that raises `not_working` at 1 s with rules.toml."""
    (tmp_path / "rules.toml").write_text("not_working_s = 1")
    return write_video(tmp_path / "empty.mkv", [np.full((48, 64, 3), 90, np.uint8)] * 75)


def read_records(*paths):
    paths = paths or sorted(Path("log").glob("*.jsonl"))
    return [json.loads(line) for path in paths for line in Path(path).read_text().splitlines()]


def test_log_has_start_and_end_of_each_alert(capfd):
    start_utc = datetime.now(UTC).replace(microsecond=0)
    assert run_cli("monitor", "gaze.csv", "--log-dir", "log", "--vehicle", "van 7") == 0
    records = read_records()
    assert [(record["event"], record["phase"], record.get("interrupted")) for record in records] == [
        ("long_distraction", "start", None),
        ("long_distraction", "end", False),
        ("microsleep", "start", None),
        ("microsleep", "end", True),
    ]
    start, end = records[:2]
    assert (start["time_s"], start["zone"], start["vehicle"]) == (23, "lap", "van 7")
    assert 1 <= end["duration_s"] == pytest.approx(end["time_s"] - 23)
    assert start["id"] == end["id"] != records[2]["id"]
    assert start_utc <= datetime.fromisoformat(start["time_utc"]) <= datetime.now(UTC)
    assert len(capfd.readouterr().out.splitlines()) == 2
    assert [key for key in end if f"`{key}`" not in DEPLOYMENT_PAGE.read_text()] == []


def test_restart_appends_to_log_and_uses_saved_road(gaze_table):
    assert run_cli("monitor", "gaze.csv", "--log-dir", "log") == 0
    first_run = read_records()
    write_table(gaze_table, [look_at("lap", 4)])
    assert run_cli("monitor", "gaze.csv", "--log-dir", "log") == 0
    assert read_records()[:4] == first_run
    assert [(record["event"], record["time_s"]) for record in read_records()[4:5]] == [
        ("long_distraction", 3)
    ]


def test_table_output_does_not_replace_daily_file(capfd):
    assert run_cli("monitor", "gaze.csv", "--log-dir", "log") == 0
    assert run_cli("monitor", "gaze.csv", "--log-dir", "log", "-o", next(Path("log").glob("*.jsonl"))) == 1
    assert len(read_records()) == 4


def test_alert_command_receives_start_records_without_shell(capfd):
    assert run_cli("monitor", "gaze.csv", "--on-alert", "tee -a '$HOME; b.txt'") == 0
    assert {record["event"] for record in read_records("$HOME; b.txt")} == {"long_distraction", "microsleep"}
    assert len(capfd.readouterr().out.splitlines()) == 2


def test_blocked_alert_command_does_not_delay_later_alerts(monkeypatch, capfd):
    monkeypatch.setattr(command, "TIMEOUT_S", 0.2)
    assert run_cli("monitor", "gaze.csv", "--on-alert", "sleep 600") == 0
    stdout, stderr = capfd.readouterr()
    assert len(stdout.splitlines()) == 2
    assert "the alert command sleep: killed after 0.2 s" in stderr


def test_failing_alert_command_causes_warning(capfd):
    assert run_cli("monitor", "gaze.csv", "--on-alert", "false") == 0
    assert "the alert command false: exit status 1" in capfd.readouterr().err


def test_images_are_stored_only_with_clips_option(faceless_video):
    arguments = "monitor", faceless_video, "--rules", "rules.toml", "--log-dir", "log"
    assert run_cli(*arguments) == 0
    assert {path.suffix for path in Path("log").rglob("*")} == {".jsonl"}
    assert run_cli(*arguments, "--clips") == 0
    with av.open(Path("log", read_records()[-1]["clip"])) as container:
        assert len(list(container.decode())) == 30


def test_full_disk_does_not_stop_alerts(faceless_video):
    options = "--rules", "rules.toml", "--log-dir", "log", "--clips", "--gaze", "a.csv", "-o", "events.csv"
    process = start_cli(
        *("monitor", faceless_video, *options, "--on-alert", "cat"),
        stdout=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
    )
    stdout, stderr = process.communicate(timeout=60)
    assert json.loads(stdout)["event"] == "not_working"
    for expected in '"phase":"start"', "a.csv: File too large", "cannot write a clip", "2 records could not":
        assert expected in stderr
    assert (process.returncode, "Traceback" in stderr, read_records()) == (1, False, [])


def test_killed_live_monitor_leaves_readable_log_and_clip_with_live_speed(faceless_video, tmp_path):
    def send_frame_and_read_records():
        frame = b"FRAME\n" + bytes([90]) * (64 * 48 * 3 // 2)
        os.write(speed_writer, b"62\n")
        os.write(process.stdin.fileno(), frame)
        return list(Path("log").glob("clips/*Z-not_working.mp4")) and read_records()

    os.mkfifo("speed")
    speed_writer = os.open("speed", os.O_RDWR)
    options = "--rules", "rules.toml", "--log-dir", "log", "--clips", "--speed", "speed"
    with start_cli("monitor", "-", *options, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        try:
            os.write(process.stdin.fileno(), b"YUV4MPEG2 W64 H48 F25:1 C420\n")
            [record] = wait_until(send_frame_and_read_records)
        finally:
            process.kill()
            os.close(speed_writer)
    assert (record["event"], record["speed_kmh"]) == ("not_working", 62)
    with av.open(Path("log", record["clip"])) as container:
        assert next(container.decode()).to_ndarray(format="gray").shape == (48, 64)
    assert run_cli("monitor", "gaze.csv", "--log-dir", "log") == 0


def test_watchdog_message_is_sent_if_unit_enables_it(monkeypatch):
    with (
        tempfile.TemporaryDirectory() as directory,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager,
    ):
        manager.bind(f"{directory}/notify")
        monkeypatch.setenv("NOTIFY_SOCKET", f"{directory}/notify")
        monkeypatch.setenv("WATCHDOG_USEC", "60000000")
        assert run_cli("monitor", "gaze.csv", "--log-dir", "log") == 0
        assert manager.recv(100, socket.MSG_DONTWAIT) == b"WATCHDOG=1"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--clips", "--clips needs --log-dir"),
        ("--log-dir log --max-clips-mb 5", "--max-clips-mb needs --clips"),
        ("--log-dir log --clips", "--clips needs frames"),
        ("--log-dir gaze.csv", "cannot use gaze.csv as the log directory"),
        ("--on-alert missing-program", "'missing-program' is not an executable program"),
        ("--on-alert ''", "'' is not an executable program"),
        ('--on-alert "cat \'a"', "cannot parse the alert command"),
        ("--sound", "needs an audio device"),
        ("--speed gpsd://127.0.0.1:1", "gpsd needs a live source"),
    ],
)
def test_invalid_option_fails_before_first_alert(options, message, monkeypatch, capfd):
    monkeypatch.setenv("SDL_AUDIODRIVER", "absent")
    assert run_cli("monitor", "gaze.csv", *shlex.split(options)) == 1
    stdout, stderr = capfd.readouterr()
    assert (stdout, message in stderr, stderr.count("\n")) == ("", True, 1)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_documented_unit_passes_systemd_analyze_and_its_options_parse(tmp_path, capfd):
    unit = re.search(r"(?s)```ini\n(.*?)```", DEPLOYMENT_PAGE.read_text())[1]
    Path("lipe.service").write_text(unit.replace("/opt/lipe/.venv/bin/lipe", sys.executable))
    verify = subprocess.run(["systemd-analyze", "verify", tmp_path / "lipe.service"], capture_output=True)
    assert (verify.returncode, verify.stderr) == (0, b"")
    _, subcommand, _, *options = shlex.split(re.search("ExecStart=(.*)", unit.replace("\\\n", ""))[1])
    options = [option.replace("${STATE_DIRECTORY}", "log") for option in options]
    assert run_cli(subcommand, "missing.mp4", *options) == 1
    assert "missing.mp4" in capfd.readouterr().err
