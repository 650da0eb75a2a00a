import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipe.errors import InputError
from lipe.report.span_table import read_span_table
from lipe.report.spans import Span


def read_text(directory, text):
    (directory / "log.csv").write_bytes(text.encode())
    return read_span_table(directory / "log.csv", ["task"])


@pytest.mark.parametrize(
    "text",
    [
        "task,start_s,end_s\nradio,90.5,3725\n",
        "task,start,end\nradio,1:30.5,62:05\n",
        "task,start_s,end_s\nradio,90.5,1:02:05\n",
        "\ufeffStudy 7;;\r\n\r\nTask;Start (s);End (s)\r\n radio ;90,5;3725\r\n;;\r\n",
        "Task\tStart\tEnd\r\nradio\t00:01:30,500\t01:02:05\r\n",
    ],
)
def test_spreadsheet_forms_give_same_span(tmp_path, text):
    table = read_text(tmp_path, text)
    assert (table.spans, table.get_text("task", 0)) == ([Span(90.5, 3725)], "radio")


@given(st.integers(0, 10**8))
def test_clock_time_round_trips(tmp_path_factory, milliseconds):
    minutes, seconds = divmod(milliseconds / 1000, 60)
    text = f"task,start_s,end_s\na,{minutes:.0f}:{seconds:06.3f},99:00:00\n"
    table = read_text(tmp_path_factory.getbasetemp(), text)
    assert table.spans[0].start_s == pytest.approx(milliseconds / 1000, abs=1e-6)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ("1:75,2:00", "start_s is '1:75'"),
        ("0:10,12:01:30 AM", "end_s is '12:01:30 AM'"),
        ('0:10,"1,200"', "end_s is '1,200'"),
        ("ten,20", "start_s is 'ten'"),
        ("20,20", "end_s is '20', which is not after start_s"),
        ("20,", "end_s is empty"),
    ],
)
def test_invalid_time_names_line(tmp_path, times, message):
    with pytest.raises(InputError, match=f"line 3: {message}"):
        read_text(tmp_path, f"task,start_s,end_s\na,0,1\nb,{times}\n")


def test_minutes_saved_as_hours_are_explained(tmp_path):
    table, warnings = read_text(tmp_path, "task,start_s,end_s\na,00:10:00,00:45:00\n"), []
    with pytest.raises(
        InputError, match=r"line 2: 600 to 2700 s is outside a\.mp4.*converted them from mm:ss"
    ):
        table.validate_range(0, Span(0, 60), "a.mp4")
    table.warn_if_converted(warnings.append)
    assert len(warnings) == 1
