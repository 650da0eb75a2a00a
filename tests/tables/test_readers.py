import math
import tracemalloc

import numpy as np
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from lipe import LipeError
from lipe.tables import csv_reader, jsonl_reader, parquet_reader
from lipe.tables.readers import read_numeric_chunks
from lipe.tables.table import concatenate_tables
from lipe.tables.writer import open_table

NAMES = ["time_s", "yaw"]
cells = st.integers(-(10**6), 10**6).map(lambda thousandths: thousandths / 1000)


def read_numeric_table(*arguments, **options):
    return concatenate_tables(read_numeric_chunks(*arguments, **options))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.PARQUET"])
@given(rows=st.lists(st.tuples(cells, cells | st.just(math.nan)), min_size=1))
def test_read_numeric_table_round_trips_written_rows(tmp_path_factory, name, rows):
    path = tmp_path_factory.getbasetemp() / name
    with open_table(path, {"time_s": ".3f", "yaw": ".3f", "state": "s"}) as table:
        for row in rows:
            table.write_row([*row, "A"])
    table = read_numeric_table(path, [*NAMES, "pitch"], optional=["yaw", "pitch"])
    np.testing.assert_array_equal(np.column_stack([table[name] for name in NAMES]), rows)
    assert "pitch" not in table


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_long_table_is_read_in_chunks_with_continuous_line_numbers(tmp_path, monkeypatch, name):
    monkeypatch.setattr(csv_reader, "CHUNK_LENGTH", 100)
    monkeypatch.setattr(jsonl_reader, "CHUNK_LENGTH", 100)
    monkeypatch.setattr(parquet_reader, "CHUNK_ROW_COUNT", 10)
    rows = [(index, index / 8) for index in range(100)]
    with open_table(tmp_path / name, dict.fromkeys(NAMES, ".3f")) as table:
        for row in rows:
            table.write_row(row)
    chunks = list(read_numeric_chunks(tmp_path / name, NAMES))
    table = concatenate_tables(chunks)
    assert max(map(len, chunks)) <= 10
    np.testing.assert_array_equal(np.column_stack([table[name] for name in NAMES]), rows)
    np.testing.assert_array_equal(table.line_numbers, np.arange(100) + 1 + (name == "a.csv"))


def test_json_lines_key_may_first_appear_in_later_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl_reader, "CHUNK_LENGTH", 0)
    path = tmp_path / "a.jsonl"
    path.write_text('{"time_s": 0}\n\n{"time_s": 1, "yaw": 0.5}\n{"time_s": 2, "yaw": NaN}\n{"time_s": 3}\n')
    table = read_numeric_table(path, NAMES, nullable=["yaw"])
    np.testing.assert_array_equal(table["yaw"], [math.nan, 0.5, math.nan, math.nan])
    np.testing.assert_array_equal(table.line_numbers, [1, 3, 4, 5])


def test_json_lines_reader_accepts_bom_blank_lines_and_missing_keys(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_bytes(b'\xef\xbb\xbf{"Time (s)": 0}\r\n\r\n {"YAW": 0.5, "time_s": 1}\r\n{"time_s": 2}')
    table = read_numeric_table(path, NAMES, nullable=["yaw"])
    np.testing.assert_array_equal([table["time_s"], table["yaw"]], [[0, 1, 2], [math.nan, 0.5, math.nan]])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", "", "has no rows"),
        ("a.jsonl", '{"time_s": 0}', "no column yaw"),
        ("a.jsonl", '{"time_s": 0, "yaw": 0}\n{"time_s": 1, "y', "line 2: not a complete JSON object"),
        ("a.jsonl", "[1, 2]", "line 1: not a complete JSON object"),
        ("a.jsonl", '{"time_s": 0, "yaw": "left"}', "line 1: yaw is 'left', not a number"),
        ("a.jsonl", '\n{"time_s": null, "yaw": 0}', "line 2: time_s is empty"),
        ("a.jsonl", '{"time_s": 0, "yaw": 1e999}', "not a finite number"),
        ("a.parquet", "time_s,yaw\n0,0\n", "not a Parquet table"),
        ("a.csv", "time_s,yaw,pitch\n0,-0.5,0\n1,-0.", "line 3: the file is truncated"),
    ],
)
def test_read_numeric_table_rejects_invalid_file_with_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(LipeError, match=message):
        read_numeric_table(tmp_path / name, NAMES)


def test_parquet_reader_names_non_numeric_column(tmp_path):
    parquet.write_table(pyarrow.table({"time_s": [0.0], "yaw": [[1, 2]]}), tmp_path / "a.parquet")
    with pytest.raises(LipeError, match="yaw holds list"):
        read_numeric_table(tmp_path / "a.parquet", NAMES)


@pytest.mark.parametrize(
    ("name", "start", "line_number"),
    [("a.csv", "", 1), ("a.csv", "time_s,yaw\n0,0\n", 3), ("a.jsonl", '{"time_s": 0, "yaw": 0}\n', 2)],
)
def test_read_numeric_table_rejects_300_mb_line_without_loading_it(tmp_path, name, start, line_number):
    with (tmp_path / name).open("w") as file:
        file.write(start)
        file.truncate(300_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(LipeError, match=f"line {line_number}: longer than 1,000,000 characters"):
            read_numeric_table(tmp_path / name, NAMES)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
