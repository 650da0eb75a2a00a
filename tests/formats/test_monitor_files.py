"""Gaze tables, speed logs, roads, rules and zones written for release 0.1.0."""

import json
import tomllib

import pytest
from formats.helpers import (
    FIXTURE_DIRECTORY,
    assert_json_matches,
    assert_tables_match,
    read_columns,
    run_command,
)

import lipe
from lipe.io.monitor_settings import load_road, load_rules, load_zones

DRIVE = FIXTURE_DIRECTORY / "drive"
SETTINGS = FIXTURE_DIRECTORY / "settings"
FRAME_INTERVAL_S = 0.12


def create_report(output_directory, table, *options):
    run_command("report", table, "-o", output_directory / "report.html", *options)
    return json.loads((output_directory / "report.json").read_bytes())


@pytest.mark.parametrize("table_name", ["gaze.csv", "gaze.jsonl", "gaze.parquet"])
def test_stored_gaze_table_gives_stored_events(table_name, tmp_path):
    run_command("monitor", DRIVE / table_name, "-o", tmp_path / "events.csv")
    assert_tables_match(tmp_path / "events.csv", DRIVE / "events.csv", FRAME_INTERVAL_S / 2)


@pytest.mark.parametrize("table_name", ["gaze.csv", "gaze.jsonl", "gaze.parquet"])
def test_stored_gaze_table_gives_stored_report(table_name, tmp_path):
    expected = json.loads((DRIVE / "report.json").read_bytes())
    expected["nhtsa"]["long_glance_share"]["met"] = True  # 1 of 3: release 0.1.0 did not round the limit up.
    assert_json_matches(create_report(tmp_path, DRIVE / table_name), expected, 0.01)


def test_stored_outputs_can_be_overwritten_by_their_commands(tmp_path):
    drive = DRIVE.copy(tmp_path / "drive")
    outputs = ("-o", drive / "events.csv", "--save-road", drive / "road.json")
    run_command("monitor", drive / "gaze.csv", "--rules", "attend", *outputs)
    assert read_columns(drive / "events.csv")["event"] == ["distraction", "microsleep"]
    assert create_report(drive, drive / "gaze.csv", "--rules", "attend")["rules"]["buffer_s"] == 2


def test_stored_road_loads_every_value():
    road = load_road(DRIVE / "road.json")
    assert (road.pitch, road.yaw) == pytest.approx((0.020702, -0.331356), abs=1e-6)
    head_values = (road.head.pitch, road.head.yaw, road.head.roll, *road.head.position)
    expected = (0.170285, -0.423361, 0.033984, 0.007567, -0.033161, 0.365001)
    assert head_values == pytest.approx(expected, abs=1e-6)


def test_saved_road_keeps_stored_schema(tmp_path):
    run_command("monitor", DRIVE / "gaze.csv", "--save-road", tmp_path / "road.json")
    actual, expected = (json.loads((directory / "road.json").read_bytes()) for directory in (tmp_path, DRIVE))
    assert_json_matches(actual, expected, 0.01)


def test_stored_rules_load_every_key():
    expected = tomllib.loads((SETTINGS / "rules.toml").read_text()) | {"time_sharing_s": None}
    del expected["based_on"]
    assert len(expected) == 23
    assert load_rules(SETTINGS / "rules.toml") == lipe.Rules(**expected, phone_s=None)  # off in "attend"


def test_stored_zones_precede_and_override_built_in_zones():
    zones = load_zones(SETTINGS / "zones.toml")
    assert [(zone.name, *zone.yaw_deg, *zone.pitch_deg, zone.kind) for zone in zones[:3]] == [
        ("phone_mount", -12, 34, -60, -24, "away"),
        ("rear_mirror", 21, 48, 2, 27, "driving"),
        ("road", -20, 20, -10, 15, "road"),
    ]
    assert len(zones) == 10


def test_stored_settings_control_monitor_command(tmp_path):
    settings = ("--rules", SETTINGS / "rules.toml", "--zones", SETTINGS / "zones.toml")
    run_command(
        "monitor", DRIVE / "gaze.csv", *settings, "--road", DRIVE / "road.json", "-o", tmp_path / "a.csv"
    )
    events = read_columns(tmp_path / "a.csv")
    assert list(zip(events["event"], events["zone"], strict=True)) == [
        ("distraction", "phone_mount"),
        ("long_distraction", "phone_mount"),
        ("microsleep", "eyes_shut"),
        ("sleep", "eyes_shut"),
    ]


def test_stored_speed_log_suppresses_distraction_at_low_speed(tmp_path):
    run_command("monitor", DRIVE / "gaze.csv", "--speed", SETTINGS / "speed.csv", "-o", tmp_path / "a.csv")
    assert read_columns(tmp_path / "a.csv")["event"] == ["microsleep"]
