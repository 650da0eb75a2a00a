import json

import pytest
from scenarios import COLUMNS, close_eyes, drive_attentively, look_at, watch_road, write_table

from lipe.cli.main import main
from lipe.tables.writer import open_table

SCENARIO = [*drive_attentively(20), look_at("lap", 4), watch_road(3), close_eyes(2), watch_road(1)]
EVENTS = "time_s,event,zone,movement\n23.000,long_distraction,lap,head\n28.000,microsleep,eyes_shut,\n"


@pytest.fixture(autouse=True)
def gaze(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_table(tmp_path / "gaze.csv", SCENARIO)


def run_monitor(capfd, *arguments):
    assert main(["monitor", *arguments]) == 0
    out, err = capfd.readouterr()
    return [(event["time_s"], event["event"]) for event in map(json.loads, out.splitlines())], err


def test_monitor_writes_events_to_table_and_stdout(capfd, tmp_path):
    assert run_monitor(capfd, "gaze.csv", "-o", "events.csv") == (
        [(23, "long_distraction"), (28, "microsleep")],
        "",
    )
    assert (tmp_path / "events.csv").read_text() == EVENTS


def test_monitor_without_alerts_writes_header(capfd, gaze, tmp_path):
    write_table(gaze, drive_attentively(30))
    assert run_monitor(capfd, "gaze.csv", "-o", "events.csv") == ([], "")
    assert (tmp_path / "events.csv").read_text() == "time_s,event,zone,movement\n"


def test_monitor_with_gaze_columns_only_names_disabled_features(capfd, gaze):
    write_table(gaze, SCENARIO, COLUMNS[:9])
    events, stderr = run_monitor(capfd, "gaze.csv")
    assert events == [(23, "long_distraction")]
    assert stderr.count("\n") == 1
    assert "no eyelids or head pose" in stderr


def test_monitor_applies_rules_and_speed_options(capfd, tmp_path):
    (tmp_path / "speed.csv").write_text("time_s,speed_kmh\n0,60\n19,10\n")
    (tmp_path / "rules.toml").write_text("microsleep_s = 1.5")
    assert run_monitor(capfd, "gaze.csv", "--rules", "AttenD")[0][0] == (22, "distraction")
    assert run_monitor(capfd, "gaze.csv", "--rules", "rules.toml", "--speed", "speed.csv")[0] == [
        (28.5, "microsleep")
    ]


def test_speed_log_outside_drive_does_not_suppress_alerts(capfd, tmp_path):
    (tmp_path / "speed.csv").write_text("time_s,speed_kmh\n1700000000,0\n1700000001,0\n")
    events, stderr = run_monitor(capfd, "gaze.csv", "--speed", "speed.csv")
    assert len(events) == 2
    assert "does not cover" in stderr


def test_saved_road_enables_alerts_without_learning(capfd, gaze):
    run_monitor(capfd, "gaze.csv", "--save-road", "road.json")
    write_table(gaze, [look_at("lap", 4)])
    assert "never found" in run_monitor(capfd, "gaze.csv")[1]
    assert run_monitor(capfd, "gaze.csv", "--road", "road.json", "--save-road", "road.json")[0] == [
        (3, "long_distraction")
    ]


def test_report_replaces_only_its_own_json(capfd, tmp_path):
    assert main(["report", "gaze.csv"]) == main(["report", "gaze.csv", "--rules", "attend"]) == 0
    assert json.loads((tmp_path / "report.json").read_text())["alert_counts"] == {
        "distraction": 1,
        "microsleep": 1,
    }
    (tmp_path / "drive.json").write_text("{}")
    assert main(["report", "gaze.csv", "-o", "drive.html"]) == 1
    assert (tmp_path / "drive.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("monitor gaze.csv -o gaze.csv", "is an input"),
        ("monitor gaze.csv --save-road gaze.csv", "is an input"),
        ("monitor gaze.csv -o a.csv --save-road a.csv", "two outputs"),
        ("monitor gaze.csv --mirror", "--mirror needs frames"),
        ("monitor gaze.csv --rules ncap", "neither a file nor one of euro-ncap"),
        ("monitor missing.csv", "missing.csv"),
        ("monitor missing.parquet", "missing.parquet: No such file"),
        ("report drive.MP4", "make its gaze table with lipe run"),
        ("report gaze.csv -o gaze.csv", "is an input"),
        ("report gaze.csv --json gaze.csv", "is an input"),
        ("report gaze.csv -o report.json", "must end in .html"),
        ("report gaze.csv --zones gaze.csv", "gaze.csv: "),
    ],
)
def test_invalid_arguments_print_one_line_and_write_nothing(capfd, gaze, tmp_path, arguments, message):
    before = gaze.read_bytes()
    assert main(arguments.split()) == 1
    stderr = capfd.readouterr().err
    assert message in stderr
    assert stderr.count("\n") == 1
    assert (list(tmp_path.iterdir()), gaze.read_bytes()) == ([gaze], before)


def test_monitor_rejects_times_in_milliseconds(capfd, gaze):
    gaze.write_text("time_s,pitch,yaw\n" + "".join(f"{row * 40},0,0\n" for row in range(50)))
    assert main(["monitor", "gaze.csv"]) == 1
    assert "a row every 40 s" in capfd.readouterr().err


def test_save_road_does_not_replace_foreign_json(tmp_path):
    (tmp_path / "me.json").write_text('{"format": 1}')
    assert main(["monitor", "gaze.csv", "--save-road", "me.json"]) == 1
    assert (tmp_path / "me.json").read_text() == '{"format": 1}'


@pytest.mark.parametrize(("seconds", "stderr"), [(4, "never found"), (7, "guessed")])
def test_report_on_short_drive_omits_nhtsa_result(capfd, gaze, tmp_path, seconds, stderr):
    write_table(gaze, [look_at("lap", seconds)])
    assert main(["report", "gaze.csv", "-q"]) == 0
    assert stderr in capfd.readouterr().err
    assert json.loads((tmp_path / "report.json").read_text())["nhtsa"] is None


@pytest.mark.parametrize("name", ["old.csv", "old.jsonl", "old.parquet"])
@pytest.mark.parametrize("columns", [COLUMNS[4:9], ["pitch", "yaw"], ["gaze_angle_x", "gaze_angle_y"]])
def test_events_table_does_not_replace_gaze_table(tmp_path, capfd, name, columns):
    with open_table(name, dict.fromkeys(["time_s", *columns], ".1f")) as table:
        table.write_row([0] * (len(columns) + 1))
    before = (tmp_path / name).read_bytes()
    assert main(["monitor", "gaze.csv", "-o", name]) == 1
    assert "is a gaze table" in capfd.readouterr().err
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("name", ["events.csv", "events.jsonl", "events.parquet"])
def test_events_table_replaces_earlier_events_table(name):
    assert [main(["monitor", "gaze.csv", "-o", name]) for _ in range(2)] == [0, 0]
