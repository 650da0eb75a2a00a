import json
import math
import os

import pytest
from video_helpers import read_rows

from lipe import LipeError
from lipe.tables import sinks
from lipe.tables.writer import open_table

COLUMNS = {"count": "d", "angle": ".2f", "name": "s"}
ROWS = [(1, -0.5, 'a, "b"\nç'), (2, math.nan, None)]
EXPECTED = [{"count": 1, "angle": -0.5, "name": 'a, "b"\nç'}, {"count": 2, "angle": None, "name": None}]


def write_rows(path, rows=ROWS, error=None, **options):
    with open_table(path, COLUMNS, **options) as table:
        for row in rows:
            table.write_row(row)
        if error:
            raise error
    return path


def test_all_formats_store_same_rows(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    assert write_rows(tmp_path / "a.csv").read_text() == 'count,angle,name\n1,-0.50,"a, ""b""\nç"\n2,,\n'
    assert [
        json.loads(line) for line in write_rows(tmp_path / "a.jsonl").read_text().splitlines()
    ] == EXPECTED
    assert parquet.read_table(write_rows(tmp_path / "a.parquet")).to_pylist() == EXPECTED
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "a.jsonl", "a.parquet"]


def test_empty_csv_has_header(tmp_path):
    assert write_rows(tmp_path / "a.csv", []).read_text() == "count,angle,name\n"


def test_csv_escapes_formula_text(tmp_path):
    assert read_rows(write_rows(tmp_path / "a.csv", [(1, 0, "=1+1")]))[0]["name"] == "'=1+1"


@pytest.mark.parametrize(("name", "stem"), [("a.csv", "a"), ("a.parquet", "a.parquet")])
def test_failed_runs_keep_existing_output_and_distinct_partial_files(tmp_path, name, stem):
    (tmp_path / name).write_text("earlier")
    warnings = []
    for count in 2, 1, 2, 1, 0:
        with pytest.raises(KeyboardInterrupt):
            write_rows(tmp_path / name, ROWS[:count], KeyboardInterrupt(), on_warning=warnings.append)
    assert (tmp_path / name).read_text() == "earlier"
    assert len(read_rows(tmp_path / f"{stem}.partial.csv")) == 2
    assert len(read_rows(tmp_path / f"{stem}.partial-2.csv")) == 1
    assert len(list(tmp_path.iterdir())) == 3
    assert f"{stem}.partial-2.csv" in warnings[-1]


def test_live_table_drops_rows_when_pipe_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(sinks, "FLUSH_TIMEOUT_S", 0.1)
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with pytest.raises(LipeError, match="rows were lost"):
        write_rows(tmp_path / "pipe", [(1, 0, "x" * 1000)] * 3000, is_live=True)
    assert os.read(reader, 23) == b"count,angle,name\n1,0.00"
    os.close(reader)


def test_csv_quotes_separators_of_other_dialects(tmp_path):
    path = write_rows(tmp_path / "a.csv", [(1, 0, "a;=1"), (2, 0, "a\t=1"), (3, 0, "a\rb")])
    assert path.read_bytes() == b'count,angle,name\n1,0.00,"a;=1"\n2,0.00,"a\t=1"\n3,0.00,"a\rb"\n'


def test_parquet_stores_text_without_csv_escapes(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    names = ["-left", "'-left", "''", "=1+1", "it's"]
    path = write_rows(tmp_path / "a.parquet", [(1, 0, name) for name in names])
    assert parquet.read_table(path)["name"].to_pylist() == names


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_replacing_private_table_keeps_partial_and_final_file_private(tmp_path, name):
    (tmp_path / name).touch(0o600)
    with open_table(tmp_path / name, COLUMNS):
        assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600, 0o600]
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
