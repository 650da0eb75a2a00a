import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lipe.errors import LipeError
from lipe.tables import csv_reader
from lipe.tables.csv_reader import read_table

CLEAN = "time_s,zone,pitch\n0.5,road,-0.25\n1,left mirror,\n"


def read_content(directory, content):
    path = directory / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, ["time_s", "pitch", "yaw"], ["zone"], optional=["yaw"], nullable=["pitch"])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n  \n,,,\n"),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        "Drive 7, time_s in seconds\n\n" + CLEAN,
        "Caf\xe9\n".encode("cp1252") + CLEAN.encode(),
        'Pitch,Note,"Time (s)",ZONE\n"-0,25","a\nb","0,5",road\nNaN,,1e0,left mirror',
        "time_s,zone,pitch\n0.5,road,-0.25\n1,left mirror\n",
    ],
)
def test_read_table_accepts_spreadsheet_variants(tmp_path, content):
    table = read_content(tmp_path, content)
    assert table["time_s"].tolist() == [0.5, 1]
    assert table["zone"].tolist() == ["road", "left mirror"]
    np.testing.assert_equal(table["pitch"], [-0.25, np.nan])
    assert "yaw" not in table


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "table.csv is empty"),
        ("time_s,zone,pitch\n", "no rows"),
        ("time_s,zone\n1,road\n", "has no column pitch in"),
        (CLEAN.encode("utf-16"), "is not UTF-8"),
        ("time_s,zone,pitch,Pitch\n1,a,2,3\n", "line 1: two columns are called pitch"),
        ("Title\n" + CLEAN + "\n2,road,#DIV/0!\n", "line 6: pitch is '#DIV/0!'"),
        (CLEAN + ",road,1\n", "line 4: time_s is empty"),
        (CLEAN + "1_000,road,1\n", "line 4: time_s is '1_000', which is not a plain number"),
        ((CLEAN + "2,Jos\xe9,1\n").encode("cp1252"), "table.csv, line 4: zone is not UTF-8"),
        (CLEAN + "2,,1\n", "line 4: zone is empty"),
        (CLEAN + "inf,road,1\n", "line 4: time_s is inf"),
        (CLEAN + "2,5,road,1\n", "line 4: 4 cells under a header of 3"),
        ('time_s,zone,pitch\n"1,234",road,1\n', "'1,234', which can be read two ways"),
        ("time_s;zone;pitch\n1.234;road;0,5\n", "time_s is '1.234', but line 2: pitch is '0,5'"),
        (CLEAN + "2,road,1\n" * 3000 + "3,road,up\n", "line 3004: pitch is 'up'"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_read_table_rejects_invalid_file_with_line_and_value(tmp_path, content, message):
    with pytest.raises(LipeError, match=message):
        read_content(tmp_path, content)


def test_check_names_first_invalid_row(tmp_path):
    table = read_content(tmp_path, CLEAN)
    with pytest.raises(LipeError, match="line 3: time_s is 1, too late"):
        table.validate_column("time_s", table["time_s"] < 1, "too late")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,"))
def test_read_table_round_trips_floats(tmp_path_factory, values, mark):
    rows = "".join(f"{value!r};a;\n".replace(".", mark) for value in values)
    assert (
        read_content(tmp_path_factory.getbasetemp(), "time_s;zone;pitch\n" + rows)["time_s"].tolist()
        == values
    )


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.binary() | st.text(alphabet='01.,;"\n\r\0a ').map(str.encode))
def test_read_table_on_arbitrary_bytes_returns_table_or_names_line(tmp_path_factory, tail):
    try:
        assert len(read_content(tmp_path_factory.getbasetemp(), CLEAN.encode() + tail)) >= 2
    except LipeError as error:
        assert "table.csv, line" in str(error)
        assert "\n" not in str(error)


def test_read_table_ignores_undecodable_text_in_unused_column(tmp_path):
    content = "time_s,zone,pitch,person\n1,road,0,Jos\xe9\n".encode("cp1252")
    assert read_content(tmp_path, content)["zone"].tolist() == ["road"]


def test_read_table_does_not_pad_text_to_longest_cell(tmp_path):
    table = read_content(tmp_path, CLEAN + f"2,{'x' * 100_000},1\n" + "3,road,1\n" * 1000)
    assert table["zone"].nbytes < 100_000


CELLS = st.sampled_from(
    [*["1.5", "-2", "3e-2", ""] * 12, " ", "nan", "inf", "1_0", "1,5", "x", '"4"', '"a\n1.5"', "#"]
)


@settings(max_examples=300)
@given(
    st.lists(
        st.one_of(*[st.lists(CELLS, min_size=size, max_size=size) for size in (3, 3, 3, 3, 0, 2, 4)]),
        max_size=6,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
)
def test_chunk_size_does_not_change_result(tmp_path_factory, rows, separator, newline, is_terminated):
    """The first chunk never takes the fast path, so a single chunk is the reference."""
    path = tmp_path_factory.getbasetemp() / "chunks.csv"
    lines = [separator.join(row) for row in [["a", "note", "b"], ["0.5", "", "1"], *rows]]
    path.write_bytes((newline.join(lines) + newline * is_terminated).encode())
    results = []
    for chunk_length in 10_000, 12, 3, 0:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(csv_reader, "CHUNK_LENGTH", chunk_length)
            try:
                table = read_table(path, ["a", "b"], nullable=["a", "b"])
                results.append([table["a"], table["b"], table.line_numbers])
            except LipeError:
                results.append(None)
    np.testing.assert_equal(results[1:], [results[0]] * 3)
