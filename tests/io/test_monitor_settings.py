import re
from dataclasses import replace
from pathlib import Path

import pytest
from scenarios import drive_attentively, look_at, run_monitor, watch_road

from lipe.driver.monitor import Monitor
from lipe.driver.road import Road
from lipe.driver.rules import PRESETS, Rules
from lipe.errors import LipeError
from lipe.io.monitor_settings import load_road, load_rules, load_zones, save_road

MANUAL = Path(__file__).parents[2] / "docs" / "monitoring.md"


@pytest.fixture
def write_config(tmp_path):
    def save(text):
        (tmp_path / "settings").write_text(text, "utf-8-sig", newline="\r\n")
        return tmp_path / "settings"

    return save


def get_manual_example(name):
    return re.search(f"```toml\n(# {name}\n.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]


def test_load_rules_reads_manual_example(write_config):
    assert load_rules(write_config(get_manual_example("rules.toml"))) == Rules(
        long_distraction_s=2.5, time_sharing_s=None
    )


def test_manual_lists_every_threshold():
    assert [name for name in Rules.__slots__ if f"`{name}`" not in MANUAL.read_text("utf-8")] == []


def test_load_rules_ignores_letter_case(write_config):
    assert load_rules(write_config('Based_On = "ADDW"\nSLEEP_S = 4')) == replace(PRESETS["addw"], sleep_s=4)


@pytest.mark.parametrize(
    ("target", "zone"),
    [((-5, -17), "phone_mount"), ((0, 24), "road"), ((-42, 0), "lap"), ((13, -32), "rear_mirror")],
)
def test_load_zones_reads_manual_example(write_config, target, zone):
    monitor = Monitor(zones=load_zones(write_config(get_manual_example("zones.toml"))))
    assert run_monitor([watch_road(12), look_at(target, 1)], monitor)[0].status.zone == zone


def test_load_zones_without_layout_has_only_custom_zones(write_config):
    text = 'based_on = "none"\n[zones.screen]\nyaw_deg = [-9, 9]\npitch_deg = [-5, 5]\nkind = "road"'
    assert [zone.name for zone in load_zones(write_config(text))] == ["screen"]


def test_road_survives_save_and_load(tmp_path):
    for road in Road(0.1, -0.2), run_monitor(drive_attentively(20))[0].road:
        save_road(road, tmp_path / "road.json")
        assert load_road(tmp_path / "road.json") == road


@pytest.mark.parametrize(
    ("load", "text", "message"),
    [
        (load_rules, "microsleep = 2", "no setting 'microsleep': the nearest is microsleep_s"),
        (load_rules, "sleep_s = 2,5", "line 1"),
        (load_rules, "sleep_s = true", "sleep_s must be .*, got True"),
        (load_rules, "blink_s = false", "blink_s must be .*, got off"),
        (load_rules, 'based_on = "iso"', "unknown rules preset 'iso'"),
        (load_zones, "[zones.phone]\nyaw_deg = [1, 9]", "needs both"),
        (load_zones, "[zones.lap]\nyaw_deg = 5", "'lap': Expected `array.*yaw_deg"),
        (load_zones, '[zones.lap]\nkind = "bad"', "must be road, driving or away, got 'bad'"),
        (load_zones, "zones = 3", "Expected `object`.*zones"),
        (load_road, "[1]", "not a saved road"),
        (load_road, '{"format": "lipe-road-1", "pitch": 12, "yaw": 20}', "radians"),
        (load_road, '{"format": "lipe-road-1", "pitch": 0, "yaw": 0, "head": 1}', "Expected `object.*head"),
    ],
)
def test_invalid_file_error_names_file_and_cause(write_config, load, text, message):
    with pytest.raises(LipeError, match=f"settings: .*{message}"):
        load(write_config(text))
