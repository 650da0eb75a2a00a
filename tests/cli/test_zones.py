import json
from importlib.resources import files
from pathlib import Path

import pytest
from scenarios import close_eyes, drive_attentively, look_at, lose_face, watch_road, write_table
from video_helpers import run_cli

from lipe.driver.zones import ZoneMap
from lipe.io.monitor_settings import load_road, load_zones

TARGETS = [
    ("Left Mirror", (-5, -65)),
    ("phone é.1", (-8, 16)),
    ("display", (-20, 20)),
    ("display", (-22, 40)),
]
ROWS = ["0,3,road", *(f"{3 * number},{3 * number + 3},{name}" for number, (name, _) in enumerate(TARGETS, 1))]


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    """Each look starts 0.4 s late and has a blink. The face is lost from 15 s."""
    monkeypatch.chdir(tmp_path)
    scenario = [watch_road(3.4)]
    for _, angles in TARGETS:
        scenario += [look_at(angles, 1), close_eyes(0.2), look_at(angles, 1.8)]
    write_table(
        tmp_path / "looks.csv", [*scenario, lose_face(3)], camera=(20, -30, 12), noise=2, outlier_rate=0.05
    )


def fit_zones(rows, *options, source="looks.csv"):
    Path("targets.csv").write_text("\n".join(["start_s,end_s,zone,kind", *rows]) + "\n")
    return run_cli("zones", source, "targets.csv", *options)


def test_zones_surround_targets_and_end_halfway_between_them():
    assert fit_zones(ROWS, "--save-road", "road.json") == 0
    assert [
        (zone.name, zone.kind, (*zone.yaw_deg, *zone.pitch_deg)) for zone in load_zones("zones.toml")
    ] == [
        ("left_mirror", "driving", pytest.approx((-75, -55, -15, 5), abs=1.5)),
        ("phone é.1", "away", pytest.approx((8, 26, -14, 2), abs=1.5)),
        ("display", "away", pytest.approx((10, 50, -32, -14), abs=1.5)),
        ("road", "road", (-20, 20, -10, 15)),
    ]
    assert load_road("road.json").head is not None


def test_fitted_zones_classify_drive_from_another_camera(tmp_path):
    assert fit_zones(ROWS) == 0
    looks = [segment for _, angles in TARGETS for segment in (look_at(angles, 1), watch_road(3))]
    write_table(tmp_path / "drive.csv", [*drive_attentively(30), *looks], noise=1, fps=10)
    assert run_cli("report", "drive.csv", "--zones", "zones.toml") == 0
    zones = json.loads(Path("report.json").read_text())["zones"]
    assert [zones[name]["count"] for name in ("left_mirror", "phone é.1", "display")] == [1, 1, 2]


def test_zones_from_rendered_video_contain_rendered_directions():
    rows = ["9.2,11.5,road", "12,13,rear_mirror", "18.5,20,lap"]
    assert fit_zones(rows, source=files("lipe") / "data/demo-drive.mp4") == 0
    zones = load_zones("zones.toml")
    assert [ZoneMap(zones).find_zone(*angles).name for angles in [(0, 0), (13, 32), (-40, 10)]] == [
        "road",
        "rear_mirror",
        "lap",
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[1:], "no row with the zone road"),
        ([ROWS[0], "3,6,unknown"], "line 3: the zone name 'unknown' is reserved"),
        ([ROWS[0], "3,6,a,mirror"], "line 3: kind is 'mirror'"),
        ([ROWS[0], "3,60,a"], "line 3: 3 to 60 s is outside the recording"),
        ([ROWS[0], "16,18,a"], "line 3: a face is tracked in 0 frames"),
        ([ROWS[0], "1,3,a"], "line 3: a is within 4 degrees of road"),
        ([ROWS[0], "0,15,a"], "line 3: the gaze is not on one target"),
    ],
)
def test_invalid_targets_name_row(capfd, rows, message):
    assert fit_zones(rows) == 1
    assert message in capfd.readouterr().err
    assert not Path("zones.toml").exists()


def test_zones_replace_only_zones_file():
    assert fit_zones(ROWS) == fit_zones(ROWS) == 0
    Path("rules.toml").write_text("sleep_s = 4\n")
    assert fit_zones(ROWS, "-o", "rules.toml") == 1
    assert Path("rules.toml").read_text() == "sleep_s = 4\n"
