import pytest
from scenarios import (
    COLUMNS,
    NAN,
    close_eyes,
    drive_attentively,
    look_at,
    lose_face,
    occlude_eyes,
    run_monitor,
    watch_road,
    write_table,
)

from lipe.driver.monitor import Monitor
from lipe.errors import LipeError
from lipe.tables import csv_reader, gaze_reader
from lipe.tables.gaze_reader import GazeTable

SCENARIO = [
    *drive_attentively(20),
    look_at("lap", 4),
    watch_road(3),
    close_eyes(2),
    watch_road(3),
    lose_face(4),
    occlude_eyes(watch_road(5)),
]


def replay_table(table):
    monitor = Monitor()
    return [(round(event.time_s, 3), *event[1:]) for frame in table for event in monitor.update(*frame)]


def test_replay_matches_live_events(tmp_path):
    table = GazeTable(write_table(tmp_path / "gaze.csv", SCENARIO))
    assert replay_table(table) == [(round(event.time_s, 3), *event[1:]) for event in run_monitor(SCENARIO)[1]]
    assert [event[1] for event in replay_table(table)] == ["long_distraction", "microsleep", "not_working"]
    assert table.missing_signals == []


@pytest.mark.parametrize("columns", [COLUMNS[:9], ["time_s", "pitch", "yaw"], ["time_s", *COLUMNS[6:9]]])
def test_gaze_columns_alone_are_sufficient(tmp_path, columns):
    table = GazeTable(write_table(tmp_path / "gaze.csv", SCENARIO, columns))
    assert [event[1:] for event in replay_table(table)] == [
        ("long_distraction", "lap", None),
        ("not_working", "unknown", None),
    ]
    assert table.missing_signals == ["eyelids", "head pose"]


def test_spreadsheet_export_matches_clean_table(tmp_path):
    clean = write_table(tmp_path / "gaze.csv", SCENARIO)
    spreadsheet = tmp_path / "saved.csv"
    spreadsheet.write_text(
        "Drive 7\n\n" + clean.read_text().upper().replace(",", ";").replace(".", ","), "utf-8-sig"
    )
    assert replay_table(GazeTable(spreadsheet)) == replay_table(GazeTable(clean))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_s,pitch,yaw\n0,0,0\n1,-12.5,3\n", "line 3: pitch is -12.5, but angles must be in radians"),
        ("time_s,pitch,yaw\n1,0,0\n0.5,0,0\n", "line 3: time_s is 0.5, which is earlier"),
        ("time_s,pitch,yaw,openness_left\n0,0,0,85\n", "line 2: openness_left is 85"),
        ("time_s,event\n3,sleep\n", "not a gaze table"),
        ("time_s,pitch,yaw\n,0,0\n", "line 2: time_s is empty"),
    ],
)
def test_invalid_table_error_names_line_and_cause(tmp_path, text, message):
    (tmp_path / "gaze.csv").write_text(text)
    with pytest.raises(LipeError, match=message):
        GazeTable(tmp_path / "gaze.csv")


def test_mouth_openness_column_is_optional(tmp_path):
    path = tmp_path / "gaze.csv"
    path.write_text("time_s,pitch,yaw,mouth_openness\n0,0,0,0.6\n")
    assert [sample.mouth_openness for _, sample, _ in GazeTable(path)] == [0.6]
    path.write_text("time_s,pitch,yaw\n0,0,0\n")
    assert [sample.mouth_openness for _, sample, _ in GazeTable(path)] == [pytest.approx(NAN, nan_ok=True)]


def test_gaze_vector_is_normalized_or_unknown(tmp_path):
    path = tmp_path / "gaze.csv"
    path.write_text("time_s,gaze_x,gaze_y,gaze_z\n0,3,0,-4\n1,0,0,0\n2,1.7e308,1.7e308,0\n3,1,,0\n")
    assert [sample.vector for _, sample, _ in GazeTable(path)] == [(0.6, 0, -0.8), None, None, None]


def test_table_of_only_stalls_has_no_missing_signals(tmp_path):
    path = tmp_path / "gaze.csv"
    path.write_text(
        "time_s,face,pitch,yaw,head_pitch,head_yaw,openness_left,stalled\n0,0,,,,,,1\n1,0,,,,,,0\n"
    )
    table = GazeTable(path)
    assert ([sample.has_face for _, sample, _ in table], table.missing_signals) == ([True, False], [])


def test_spooled_table_supports_interleaved_iterations(tmp_path, monkeypatch):
    path = write_table(tmp_path / "gaze.csv", SCENARIO, fps=10, noise=1)
    expected = list(map(repr, GazeTable(path)))
    monkeypatch.setattr(gaze_reader, "MAX_MEMORY_BYTES", 1000)
    monkeypatch.setattr(gaze_reader, "CHUNK_ROW_COUNT", 7)
    monkeypatch.setattr(csv_reader, "CHUNK_LENGTH", 3000)
    table = GazeTable(path)
    assert [(repr(a), repr(b)) for a, b in zip(table, table, strict=True)] == [(row, row) for row in expected]


def test_time_that_decreases_between_chunks_names_line(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_reader, "CHUNK_LENGTH", 0)
    times = [*range(10), 5]
    (tmp_path / "gaze.csv").write_text(
        "time_s,pitch,yaw\n" + "".join(f"{time_s},0.1,0\n" for time_s in times)
    )
    with pytest.raises(LipeError, match=f"line {len(times) + 1}: time_s is 5, which is earlier"):
        GazeTable(tmp_path / "gaze.csv")
