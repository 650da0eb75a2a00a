import runpy
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks/soak.py"
needs_servers = pytest.mark.skipif(
    not Path("/usr/bin/gpsfake").exists()
    or not any(Path("/usr/lib").glob("*/girepository-1.0/GstRtspServer*")),
    reason="needs gpsfake and GStreamer's RTSP server",
)


def test_match_alerts_counts_lost_doubled_and_spurious_alerts():
    alerts = [("long_distraction", 22), ("long_distraction", 23), ("microsleep", 27), ("microsleep", 40)]
    alerts += [("microsleep", 57), ("long_distraction", 73), ("not_working", 30)]
    starts = [
        {"event": name, "time_utc": datetime.fromtimestamp(time_s, UTC).isoformat()}
        for name, time_s in alerts
    ]
    counts = runpy.run_path(SCRIPT)["match_alerts"](starts, [[0, 70]])
    assert counts == {"expected": 4, "lost": 1, "doubled": 1, "spurious": 1, "at an outage": 1}


@needs_servers
def test_faults_mode_fails_if_run_is_too_short_to_expect_alert():
    command = [sys.executable, SCRIPT, "faults", "--minutes", "0.1"]
    process = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (process.returncode, "'expected': 0" in process.stdout) == (1, True)


@needs_servers
def test_overhead_mode_prints_row_for_each_configuration():
    command = [sys.executable, SCRIPT, "overhead", "--rounds", "1", "--seconds", "1"]
    rows = [
        line.split(" | ")
        for line in subprocess.check_output(command, text=True, timeout=300).splitlines()[2:5]
    ]
    assert [row[0] for row in rows] == ["| All off", "| All but clips", "| All on"]
    assert all(int(row[1]) >= 2 and float(row[2]) > 0 for row in rows)
