import logging
import os
import subprocess

import pytest
from scenarios import drive_attentively, look_at, write_table
from video_helpers import create_face_frames, read_rows, run_cli, start_cli, write_video

from lipe import __version__
from lipe.cli.console import configure_logging


@pytest.fixture(autouse=True)
def gaze_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "gaze.csv", [*drive_attentively(20), look_at("lap", 4)])


def run_lipe(*arguments):
    """Return the exit status, also where argparse exits."""
    try:
        return run_cli(*arguments)
    except SystemExit as error:
        return error.code


def test_version_is_printed_and_listed_in_help(capsys):
    assert (run_lipe("--version"), capsys.readouterr().out) == (0, f"lipe {__version__}\n")
    assert run_lipe("--help") == 0
    assert "--version" in capsys.readouterr().out


def test_verbose_prints_debug_records_and_traceback(capsys):
    assert run_lipe("monitor", "missing.csv", "-v") == 1
    stderr = capsys.readouterr().err
    assert "lipe: cli.main: the command failed\nTraceback" in stderr
    assert stderr.endswith("lipe: missing.csv: No such file or directory\n")


def test_library_warning_is_printed_and_debug_record_is_not(capsys):
    configure_logging(is_verbose=False)
    logging.getLogger("lipe.gaze").warning("set the %s parameter", "driver", extra={"parameter": "driver"})
    logging.getLogger("lipe.gaze").debug("a debug record")
    assert capsys.readouterr().err == "lipe: set --driver\n"


@pytest.mark.parametrize(
    "url",
    ["rtsp://admin:secret@127.0.0.1/a", "rtsp://admin:a b/secret@127.0.0.1", "http://127.0.0.1/?pw=secret"],
)
@pytest.mark.parametrize(
    "template",
    [
        "report URL",
        "report URL -v",
        "batch URL -o out",
        "monitor gaze.csv --rules URL",
        "monitor gaze.csv --road URL",
        "report gaze.csv -o URL",
        "report gaze.csv URL",
        "URL",
    ],
)
def test_error_message_omits_url_password(template, url, capsys):
    assert run_lipe(*(url if word == "URL" else word for word in template.split())) in (1, 2)
    stderr = capsys.readouterr().err
    assert "lipe: " in stderr
    assert "secret" not in stderr


@pytest.mark.parametrize("descriptors", [[1], [2], [0, 1, 2]])
def test_closed_standard_streams_do_not_affect_output_file(tmp_path, descriptors):
    def close_descriptors():
        for descriptor in descriptors:
            os.close(descriptor)

    arguments = "monitor", "gaze.csv", "-o", "events.csv", "-v"
    process = start_cli(*arguments, stdout=subprocess.DEVNULL, preexec_fn=close_descriptors)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 0
    assert [row["event"] for row in read_rows(tmp_path / "events.csv")] == ["long_distraction"]


def test_closed_stdout_is_error_if_it_is_only_output():
    process = start_cli("monitor", "gaze.csv", preexec_fn=lambda: os.close(1))
    assert process.communicate(timeout=60)[1] == "lipe: standard output is closed: name an output file\n"
    assert process.returncode == 1


@pytest.mark.parametrize(("stream", "status"), [("stdout", 1), ("stderr", 0)])
def test_pipe_without_reader_prints_nothing(astronaut, tmp_path, stream, status):
    reader, writer = os.pipe()
    os.close(reader)
    clip = write_video(tmp_path / "a.mp4", create_face_frames(astronaut, 2))
    process = start_cli("run", clip, **{"stdout": subprocess.DEVNULL, stream: writer})
    os.close(writer)
    assert not process.communicate(timeout=60)[1]
    assert process.returncode == status
