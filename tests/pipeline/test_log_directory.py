import json
import resource
import signal
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import pytest
from video_helpers import wait_until

from lipe import Event, LipeError, Road
from lipe.io.monitor_settings import load_road
from lipe.pipeline.alerting.log_directory import LogDirectory
from lipe.pipeline.alerting.records import AlertRecord


def make_record(alert_id, day=7):
    event = Event(1.0, "microsleep", "eyes_shut", None)
    return AlertRecord(
        alert_id, "start", event, datetime(2027, 1, day, 23, 59, tzinfo=UTC), 1.0, "van", 80.0, None
    )


def read_ids(path):
    return [json.loads(line)["id"] for line in path.read_text().splitlines()]


@contextmanager
def limit_file_size(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_records_go_to_file_of_their_utc_date(tmp_path):
    with closing(LogDirectory(tmp_path, pytest.fail)) as log:
        for record in make_record("a"), make_record("b", day=8):
            log.append_record(record)
    assert [(path.name, read_ids(path)) for path in log.list_files()] == [
        ("2027-01-07.jsonl", ["a"]),
        ("2027-01-08.jsonl", ["b"]),
    ]


@pytest.mark.parametrize(
    ("tail", "expected"),
    [('{"id": "b', ["a", "c"]), ("\0" * 50, ["a", "c"]), ('{"id": "b"}', ["a", "b", "c"])],
)
def test_start_repairs_line_torn_by_power_failure(tmp_path, tail, expected):
    path = tmp_path / "2027-01-07.jsonl"
    path.write_text('{"id": "a"}\n' + tail)
    (tmp_path / ".lipe-0123.json").touch()
    with closing(LogDirectory(tmp_path, pytest.fail)) as log:
        log.append_record(make_record("c"))
    assert (read_ids(path), list(tmp_path.iterdir())) == (expected, [path])


def test_write_error_keeps_file_valid_and_record_is_retried_once_space_returns(tmp_path):
    path, warnings = tmp_path / "2027-01-07.jsonl", []
    with closing(LogDirectory(tmp_path, warnings.append)) as log:
        with limit_file_size(250):
            for alert_id in "abc":
                log.append_record(make_record(alert_id))
            wait_until(lambda: warnings)
        wait_until(lambda: log.update(None) or not log.unwritten_count)
    assert read_ids(path) == ["a", "b", "c"]
    assert warnings == [f"cannot write to {tmp_path}: File too large"]


def test_road_is_saved_while_running_and_after_it_moves(tmp_path):
    path = tmp_path / "road.json"
    with closing(LogDirectory(tmp_path, pytest.fail)) as log:
        assert log.read_road() is None
        for road in Road(0.1, 0.2), Road(0.1, 0.3):
            wait_until(lambda road=road: log.update(road) or (path.exists() and load_road(path) == road))


def test_invalid_road_is_renamed_and_does_not_prevent_start(tmp_path):
    (tmp_path / "road.json").write_text("{")
    warnings = []
    with closing(LogDirectory(tmp_path, warnings.append)) as log:
        assert log.read_road() is None
    assert "the saved road is not used" in warnings[0]
    assert (tmp_path / "road.json.invalid").read_text() == "{"


def test_second_monitor_cannot_use_same_directory(tmp_path):
    with closing(LogDirectory(tmp_path, print)), pytest.raises(LipeError, match="another running monitor"):
        LogDirectory(tmp_path, print)
