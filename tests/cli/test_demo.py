"""End-to-end test from video frames to alerts and the report."""

import csv
import json

import av
import pytest

from lipe.cli.main import main


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo") / "new"
    assert main(["demo", "-o", str(directory)]) == 0
    return directory


def read_alerts(path):
    return [
        (row["event"], float(row["time_s"]), row["zone"])
        for row in csv.DictReader(path.read_text().splitlines())
    ]


def test_demo_raises_scripted_alerts_on_time(demo):
    assert read_alerts(demo / "events.csv") == [
        ("long_distraction", pytest.approx(18.5 + 3.5, abs=0.5), "lap"),
        ("microsleep", pytest.approx(25.5 + 1.5, abs=0.5), "eyes_shut"),
    ]


def test_demo_report_counts_glances_and_alerts(demo):
    metrics = json.loads((demo / "report.json").read_text())
    assert [metrics["zones"][name]["count"] for name in ("rear_mirror", "right_mirror", "lap")] == [1, 1, 1]
    assert metrics["alert_counts"] == {"long_distraction": 1, "microsleep": 1}


def test_demo_overlay_has_red_border_during_alert(demo):
    with av.open(demo / "overlay.mp4") as container:
        edges = [frame.to_ndarray(format="rgb24")[-1, 400].tolist() for frame in container.decode(video=0)]
    red = [edge == pytest.approx([220, 30, 30], abs=25) for edge in edges]
    assert (len(red), any(red[: 21 * 25]), red[int(22.8 * 25)], red[int(25.6 * 25)]) == (
        750,
        False,
        True,
        False,
    )


def test_monitor_on_saved_table_matches_video_alerts(demo, tmp_path):
    assert main(["monitor", str(demo / "gaze.csv"), "-o", str(tmp_path / "events.csv")]) == 0
    assert (tmp_path / "events.csv").read_text() == (demo / "events.csv").read_text()


def test_demo_does_not_replace_foreign_files(tmp_path, capfd):
    (tmp_path / "gaze.csv").write_text("a user's own")
    assert main(["demo", "-o", str(tmp_path)]) == 1
    assert "not from an earlier demo" in capfd.readouterr().err
    assert (tmp_path / "gaze.csv").read_text() == "a user's own"
