import re
import shlex
from importlib.resources import files
from pathlib import Path

import pytest
from scenarios import drive_attentively, look_at, lose_face, watch_road, write_table
from video_helpers import create_face_frames, read_rows, run_cli, write_video

HEADER = "participant,source,task,start_s,end_s"


@pytest.fixture(autouse=True)
def gaze(tmp_path, monkeypatch):
    """A drive with looks at the centre stack at 30-33 s and 35-36 s, and no face at 40-45 s."""
    monkeypatch.chdir(tmp_path)
    task = [look_at("centre_stack", 3), watch_road(2), look_at("centre_stack", 1), watch_road(4)]
    return write_table(
        tmp_path / "a.csv", [*drive_attentively(30), *task, lose_face(5), watch_road(5)], fps=10
    )


def run_study(*rows, columns="", options=()):
    Path("log.csv").write_text("\n".join([HEADER + columns, *rows]) + "\n")
    return run_cli("study", "log.csv", "-o", "out", *options)


def read_cells(name, columns, **filters):
    rows = [row for row in read_rows(Path("out", name)) if filters.items() <= row.items()]
    return [" ".join(row[column] for column in columns.split()) for row in rows]


def test_tables_have_metrics_by_task_zone_and_glance():
    assert run_study("p1,a.csv,radio,0:31,0:40", "p1,a.csv,baseline,0,31", "p1,a.csv,loss,40,50") == 0
    columns = "task duration_s off_road_count off_road_total_s long_glance_count missing_share all_met"
    assert read_cells("tasks.csv", columns) == [
        "radio 9.000 2 3.000 0 0.0000 1",
        "baseline 31.000 4 3.400 0 0.0000 1",
        "loss 9.900 0 0.000 0 0.5051 ",
    ]
    assert "50.5% of the data is missing" in read_cells("tasks.csv", "no_verdict_reason")[2]
    zone_cells = read_cells("zones.csv", "zone count total_s", task="radio")
    assert {"road 2 6.000", "centre_stack 2 3.000", "lap 0 0.000"} <= set(zone_cells)
    assert read_cells("glances.csv", "task start_s end_s clipped full_duration_s", zone="centre_stack") == [
        "radio 31.000 33.000 1 3.000",
        "radio 35.000 36.000 0 1.000",
        "baseline 30.000 31.000 1 3.000",
    ]


def test_verdict_counts_participants_of_each_task():
    rows = [
        f"p{number},a.csv,{task},{'30,34' if number < failure_count else '34,40'}"
        for task, failure_count in (("easy", 3), ("hard", 4))
        for number in range(24)
    ]
    assert run_study(*rows) == 0
    assert read_cells("verdicts.csv", "task evaluated mean_glance_met total_met verdict") == [
        "easy 24 21 24 pass",
        "hard 24 20 24 fail",
    ]


def test_files_apply_only_to_their_source(gaze):
    gaze.copy("b.csv")
    Path("fixes.csv").write_text("start_s,end_s,zone\n30,33,road\n")
    Path("coder.csv").write_text("start_s,end_s,zone\n29,30,road\n30,33,centre_stack\n")
    rows = ["p1,a.csv,x,30,40,,,", "p2,b.csv,x,30,40,,coder.csv,right", "p1,./a.csv,y,0,30,fixes.csv,,"]
    assert run_study(*rows, columns=",corrections,reference,zones") == 0
    assert read_cells("tasks.csv", "participant task corrected_s off_road_total_s") == [
        "p1 x 3.000 1.000",
        "p2 x 0.000 4.000",
        "p1 y 0.000 2.400",
    ]
    assert read_cells("agreement.csv", "source share off_road_kappa") == ["b.csv 0.2500 1.0000"]


def test_minimum_speed_excludes_only_known_slow_time(capfd):
    speeds = {
        second: "" if second in (34, 35) else 5 if 31 <= second < 40 and second != 32 else 50
        for second in range(50)
    }
    Path("speed.csv").write_text("time_s,speed_kmh\n" + "".join(f"{t},{v}\n" for t, v in speeds.items()))
    rows = ["p1,a.csv,x,30,40,speed.csv", "p1,a.csv,parked,37,39,"]
    assert run_study(*rows, columns=",speed", options=["--min-speed", 20]) == 0
    assert read_cells(
        "tasks.csv", "duration_s slow_s unknown_speed_s off_road_count off_road_total_s no_verdict_reason"
    ) == [
        "4.000 6.000 2.000 3 3.000 ",
        "0.000 2.000 0.000 0 0.000 no time is left to analyze",
    ]
    assert "1 of 2 rows include time with an unknown speed" in capfd.readouterr().err


def test_names_stay_text_in_tables():
    assert run_study('007,a.csv,"=1+1, ""é""",0,30') == 0
    for name in "tasks.csv", "zones.csv", "glances.csv":
        assert read_cells(name, "participant task")[0] == '007 \'=1+1, "é"'


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("p2,missing.csv,x,0,1,", "line 3: the source file missing.csv does not exist"),
        ("p2,a.csv,x,40,1:30,", "line 3: 40 to 90 s is outside a.csv, which runs from 0.00 to 49.90 s"),
        ("p2,clip.mp4,y,0,5,", "line 3: 0 to 5 s is outside clip.mp4"),
        ("p1,a.csv,x,0,1,", "line 3: participant 'p1' already has the task 'x' on line 2"),
        (",a.csv,x,0,1,", "line 3: participant is empty"),
        ("p2,a.csv,x,0,1,bad.csv", "bad.csv, line 2: zone is 'phone'"),
        ("p2,a.csv,x,0,1,none.csv", "line 3: the corrections file none.csv does not exist"),
        ("p2,bad.csv,x,0,1,", "bad.csv has no column time_s"),
    ],
)
def test_invalid_row_is_named_before_tracking(astronaut, capfd, row, message):
    write_video("clip.mp4", create_face_frames(astronaut, 5))
    Path("bad.csv").write_text("start_s,end_s,zone\n0,1,phone\n")
    assert run_study("p1,clip.mp4,x,0,0.1,", row, columns=",corrections") == 1
    assert message in capfd.readouterr().err
    assert not Path("out").exists()


def test_minimum_speed_needs_speed_log(capfd):
    assert run_study("p1,a.csv,x,0,30", options=["--min-speed", 20]) == 1
    assert "line 2: a minimum speed needs a speed log" in capfd.readouterr().err


def test_study_does_not_replace_log_or_foreign_table(capfd):
    text = f"{HEADER}\np1,a.csv,x,0,30\n"
    for name in "tasks.csv", "other.csv":
        Path(name).write_text(text)
    assert run_cli("study", "tasks.csv", "-o", ".") == run_cli("study", "other.csv", "-o", ".") == 1
    assert re.search(r"is an input.*not from an earlier study", capfd.readouterr().err, re.DOTALL)
    assert Path("tasks.csv").read_text() == text


def test_failed_study_keeps_earlier_results(capfd):
    assert run_study("p1,a.csv,x,0,30") == 0
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    Path("degrees.csv").write_text("time_s,pitch,yaw\n0,20,0\n1,20,0\n")
    assert run_study("p1,a.csv,x,0,20", "p2,degrees.csv,x,0,1") == 1
    assert re.search(r"log.csv, line 3: .*must be in radians", capfd.readouterr().err)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_videos_with_same_name_get_separate_tables(astronaut, tmp_path):
    Path("study").mkdir()
    for name, count in ("study/clip.mp4", 4), ("clip.mp4", 6):
        write_video(name, create_face_frames(astronaut, count))
    Path("study/log.csv").write_text(f"{HEADER}\np1,clip.mp4,x,0,0.1\np2,..\\clip.mp4,x,0,0.1\n")
    assert run_cli("study", "study/log.csv", "-o", "out") == 0
    assert sorted(len(read_rows(path)) for path in Path("out/gaze").rglob("clip.mp4.csv")) == [4, 6]


def test_documented_example_runs_on_rendered_drive():
    page = (Path(__file__).parents[2] / "docs/study.md").read_text("utf-8")
    example = page.split("## Example\n")[1].split("\n## ")[0]
    Path("lipe-demo").mkdir()  # `lipe demo` copies the video there.
    Path("lipe-demo/demo-drive.mp4").write_bytes((files("lipe") / "data/demo-drive.mp4").read_bytes())
    blocks = re.findall(r"(?:`(\S+\.csv)`:\n\n)?```(?:csv|sh)\n(.*?)```", example, re.DOTALL)
    results, table_times = [], set()
    for name, text in blocks:
        if name:
            Path(name).write_text(text)
            continue
        for _, *arguments in (shlex.split(line, comments=True) for line in text.splitlines()):
            assert run_cli(*arguments) == 0
            table_times.add(next(Path("out/gaze").rglob("*.mp4.csv")).stat().st_mtime_ns)
        results.append(
            [
                (row["off_road_count"], float(row["off_road_total_s"]))
                for row in read_rows(Path("out/tasks.csv"))
            ]
        )
    # The rendered looks: mirrors for 1.0 and 1.1 s, then the lap for 4.5 s.
    assert results[0] == [("2", pytest.approx(2.1, abs=0.4)), ("1", pytest.approx(4.5, abs=0.3))]
    assert results[-1] == [results[0][0], ("2", pytest.approx(results[0][1][1] - 0.5, abs=0.01))]
    assert len(table_times) == 1  # The video was tracked once.
