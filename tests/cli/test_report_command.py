import json
from pathlib import Path

import pytest
from scenarios import close_eyes, drive_attentively, look_at, lose_face, watch_road, write_table
from video_helpers import read_rows, run_cli


@pytest.fixture(autouse=True)
def gaze(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenario = [*drive_attentively(30), look_at("lap", 2), close_eyes(1.5), look_at("lap", 2), watch_road(5)]
    return write_table(
        tmp_path / "gaze.csv", [*scenario, lose_face(3), watch_road(5)], noise=2, outlier_rate=0.01
    )


def create_report(*options):
    assert run_cli("report", "gaze.csv", *options) == 0
    return json.loads(Path("report.json").read_text())


def test_glance_table_covers_drive_and_sums_to_metrics():
    metrics, rows = create_report("--glances", "glances.csv"), read_rows(Path("glances.csv"))
    assert list(rows[0])[:3] == ["start_s", "end_s", "zone"]
    assert [row["start_s"] for row in rows[1:]] == [row["end_s"] for row in rows[:-1]]
    assert float(rows[-1]["end_s"]) == pytest.approx(metrics["duration_s"], abs=1e-3)
    off_road = [row for row in rows if row["absence"]]
    assert [row["absence"] for row in off_road] == ["1", "2", "3", "4", "4"]
    total_s = sum(float(row["duration_s"]) for row in off_road)
    assert total_s == pytest.approx(metrics["off_road"]["total_s"], abs=0.01)


def test_own_glances_change_nothing_and_agree_fully():
    expected = create_report("--glances", "glances.csv")
    metrics = create_report("--corrections", "glances.csv", "--reference", "glances.csv")
    assert metrics.pop("agreement")["kappa"] == pytest.approx(1, abs=1e-3)
    del expected["agreement"], expected["data_loss"]["missing_share"], metrics["data_loss"]["missing_share"]
    assert metrics == expected


@pytest.mark.parametrize("name", ["glances.csv", "glances.jsonl"])
def test_glances_replace_earlier_list_only_if_unedited(capfd, name):
    path = Path(name)
    create_report("--glances", name, "--zones", "right")
    first_text = path.read_text()
    create_report("--glances", name)
    assert path.read_text() != first_text
    path.write_text(edited_text := path.read_text().replace("lap", "centre_stack", 1))
    assert run_cli("report", "gaze.csv", "--glances", name) == 1
    assert f"{name} exists and may have been edited" in capfd.readouterr().err
    assert path.read_text() == edited_text


def test_corrections_are_marked_and_leave_gaze_table_unchanged(gaze):
    before = gaze.read_bytes()
    Path("fixes.csv").write_text("start_s,end_s,zone\n0:01,0:02.5,centre stack\n")
    assert create_report("--corrections", "fixes.csv", "--glances", "glances.csv")["corrected_s"] == 1.5
    corrected = [row for row in read_rows(Path("glances.csv")) if row["corrected"] == "1"]
    assert [list(row.values())[:3] for row in corrected] == [["1.000", "2.500", "centre_stack"]]
    assert gaze.read_bytes() == before


def test_boris_export_is_read_after_renaming_two_columns():
    Path("boris.tsv").write_text(
        "Observation id\tSubject\tzone\tBehavioral category\tBehavior type\tStart (s)\tend_s\tDuration (s)\n"
        "p1\tNo focal subject\troad\t\tSTATE\t29.000\t29.999\t0.999\n"
        "p1\tNo focal subject\tlap\t\tSTATE\t30.000\t32.000\t2.000\n"
    )
    agreement = create_report("--reference", "boris.tsv")["agreement"]
    assert (agreement["compared_s"], agreement["kappa"]) == (2.999, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--glances gaze.csv", "is an input"),
        ("--glances late.csv", "late.csv exists and is not a table of glances"),
        ("--glances glances.xlsx", "must end in .csv"),
        ("--corrections late.csv", "late.csv, line 3: 40 to 60 s is outside gaze.csv"),
        ("--reference late.csv", "late.csv, line 3: 40 to 60 s is outside gaze.csv"),
        ("--corrections gaze.csv", "has no column zone"),
        ("--video missing.mp4", "is not a local video file"),
        ("--video rtsp://user:secret@127.0.0.1/a.mp4", "--video rtsp://127.0.0.1 is not a local video file"),
    ],
)
def test_invalid_option_prints_cause_and_writes_nothing(capfd, tmp_path, options, message):
    Path("late.csv").write_text("start_s,end_s,zone\n1,2,lap\n40,60,lap\n")
    assert run_cli("report", "gaze.csv", *options.split()) == 1
    assert message in capfd.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"gaze.csv", "late.csv"}
