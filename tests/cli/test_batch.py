import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
from video_helpers import create_face_frames, read_rows, run_cli, start_cli, wait_until, write_video

VIDEOS = ["a/drive.mp4", "b/drive.mkv", "b/drive.mp4", "drive.mp4"]


@pytest.fixture(scope="module")
def fleet(astronaut, tmp_path_factory):
    directory = tmp_path_factory.mktemp("fleet")
    for extra, name in enumerate(VIDEOS):
        (directory / name).parent.mkdir(exist_ok=True)
        write_video(
            directory / name, create_face_frames(astronaut, 80 + extra), options={"preset": "ultrafast"}
        )
    return directory


@pytest.fixture(scope="module")
def expected(fleet, tmp_path_factory):
    output = tmp_path_factory.mktemp("tables")
    assert run_cli("batch", fleet, "-o", output) == 0
    return output


def read_csv_files(directory):
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*.csv")}


def read_statuses(directory):
    return {row["file"]: row["status"] for row in read_rows(directory / "summary.csv")}


def has_open_partial_file(process):
    return any(".partial" in file.path for file in process.open_files())


def test_batch_writes_table_of_run_and_summary_row_for_each_video(fleet, expected, tmp_path):
    assert set(read_csv_files(expected)) == {"summary.csv", *(f"{name}.csv" for name in VIDEOS)}
    summary = [(row["file"], row["frames"], row["face_share"]) for row in read_rows(expected / "summary.csv")]
    assert summary == [(name, str(80 + extra), "1.0000") for extra, name in enumerate(VIDEOS)]
    assert run_cli("run", fleet / "drive.mp4", "-o", tmp_path / "gaze.csv") == 0
    assert (tmp_path / "gaze.csv").read_bytes() == (expected / "drive.mp4.csv").read_bytes()


def test_batch_lists_failures_and_reruns_only_changed_jobs(astronaut, tmp_path, capsys):
    def get_rewritten_tables(*options, status=0):
        before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/*.mp4.csv")}
        assert run_cli("batch", tmp_path, "-o", tmp_path / "out", "--workers", 1, *options) == status
        return {
            path.name[0]
            for path in tmp_path.glob("out/*.mp4.csv")
            if before.get(path) != path.stat().st_mtime_ns
        }

    good = write_video(tmp_path / "a.mp4", create_face_frames(astronaut, 2))
    shutil.copy(good, tmp_path / "b.mp4")
    (tmp_path / "c.mp4").write_text("not a video")
    (tmp_path / "._a.mp4").write_text("AppleDouble metadata")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert get_rewritten_tables(status=1) == {"a", "b"}
    assert read_statuses(tmp_path / "out") == {"a.mp4": "done", "b.mp4": "done", "c.mp4": "failed"}
    assert "failed: c.mp4: not a video" in capsys.readouterr().err
    shutil.copy(good, tmp_path / "c.mp4")
    (tmp_path / "out/b.mp4.csv").unlink()
    assert get_rewritten_tables() == {"b", "c"}
    assert get_rewritten_tables() == set()
    assert get_rewritten_tables("--period", 3, "--model", "default", "--format", "csv") == set()
    write_video(good, create_face_frames(astronaut, 3))
    assert get_rewritten_tables() == {"a"}
    assert get_rewritten_tables("--period", 1) == {"a", "b", "c"}


def test_batch_does_not_replace_foreign_summary(fleet, tmp_path):
    (tmp_path / "summary.csv").write_text("my,data")
    assert run_cli("batch", fleet, "-o", tmp_path) == 1
    assert read_csv_files(tmp_path) == {"summary.csv": b"my,data"}


def test_terminated_batch_leaves_no_worker_and_resumes(fleet, expected, tmp_path):
    process = start_cli("batch", fleet, "-o", tmp_path, "--workers", 1)
    receipt = wait_until(lambda: list(tmp_path.rglob("*.csv.done")))[0]
    receipt_mtime_ns, workers = receipt.stat().st_mtime_ns, psutil.Process(process.pid).children()
    process.send_signal(signal.SIGTERM)
    assert process.communicate(timeout=30)[1] == "lipe: interrupted: the same command resumes\n"
    wait_until(lambda: not any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers))
    assert run_cli("batch", fleet, "-o", tmp_path) == 0
    assert (read_csv_files(tmp_path), receipt.stat().st_mtime_ns) == (
        read_csv_files(expected),
        receipt_mtime_ns,
    )


def test_sigint_during_worker_startup_prints_one_line(fleet, tmp_path):
    process = start_cli("batch", fleet, "-o", tmp_path, "--workers", 2, start_new_session=True)
    wait_until(
        lambda: sum(child.memory_info().rss > 30e6 for child in psutil.Process(process.pid).children()) > 1
    )
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate(timeout=30)[1] == "lipe: interrupted: the same command resumes\n"


def test_killed_worker_fails_only_its_job(fleet, tmp_path):
    process = start_cli("batch", fleet, "-o", tmp_path, "--workers", 2)
    wait_until(lambda: list(filter(has_open_partial_file, psutil.Process(process.pid).children())))[0].kill()
    assert "crashed or was killed" in process.communicate(timeout=60)[1]
    assert sorted(read_statuses(tmp_path).values()) == ["done", "done", "done", "failed"]


def test_cluster_with_killed_worker_matches_local_results(fleet, expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback_options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler_file = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start_dask(*arguments):
            command = [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                *loopback_options,
                "--scheduler-file",
                scheduler_file,
            ]
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            process = stack.enter_context(
                subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment)
            )
            stack.callback(process.kill)
            return psutil.Process(process.pid)

        start_dask("scheduler", "--port", "0")
        workers = [start_dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().rstrip().endswith("}"))
        address = json.loads(scheduler_file.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        process = start_cli("batch", fleet, "-o", tmp_path / "out", "--scheduler", address)
        wait_until(lambda: list(filter(has_open_partial_file, workers)))[0].kill()
        assert process.communicate(timeout=120)[1].startswith("lipe: 4 done")
    assert read_csv_files(tmp_path / "out") == read_csv_files(expected)


@pytest.mark.parametrize(("directory", "message"), [("missing", "No such file"), (".", "no videos")])
def test_batch_rejects_directory_without_videos(tmp_path, directory, message, capsys):
    assert run_cli("batch", tmp_path / directory, "-o", tmp_path / "out") == 1
    assert message in capsys.readouterr().err


def test_invalid_option_fails_once_before_jobs_start(fleet, tmp_path, capsys):
    assert run_cli("batch", fleet, "-o", tmp_path, "--model", "nothing.tflite") == 1
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.fixture
def two_days(astronaut, tmp_path):
    """Return two input directories that each have a different 0001.mp4."""
    for name, frame_count in ("monday", 2), ("tuesday", 3):
        (tmp_path / name).mkdir()
        write_video(tmp_path / name / "0001.mp4", create_face_frames(astronaut, frame_count))
    assert run_cli("batch", tmp_path / "monday", "-o", tmp_path / "out") == 0
    return tmp_path / "monday", tmp_path / "tuesday"


def test_batch_refuses_to_replace_table_of_another_directory(two_days, tmp_path, capsys):
    monday, tuesday = two_days
    before = read_csv_files(tmp_path / "out")
    assert run_cli("batch", tuesday, "-o", tmp_path / "out") == 1
    assert f"was made from {monday / '0001.mp4'}" in capsys.readouterr().err
    assert read_csv_files(tmp_path / "out") == before


def test_summary_keeps_rows_of_another_directory(two_days, tmp_path):
    tuesday = two_days[1]
    (tuesday / "0001.mp4").rename(tuesday / "0002.mp4")
    assert run_cli("batch", tuesday, "-o", tmp_path / "out") == 0
    rows = read_rows(tmp_path / "out/summary.csv")
    assert [(row["file"], row["frames"]) for row in rows] == [("0001.mp4", "2"), ("0002.mp4", "3")]


def test_renamed_input_directory_reuses_tables(two_days, tmp_path, capsys):
    assert run_cli("batch", two_days[0].rename(tmp_path / "archive"), "-o", tmp_path / "out") == 0
    assert "(1 kept from an earlier run)" in capsys.readouterr().err


@pytest.mark.parametrize("has_old_receipt", [False, True])
def test_table_of_replaced_video_is_archived(two_days, tmp_path, has_old_receipt, capsys):
    (monday, tuesday), output = two_days, tmp_path / "out"
    before = read_csv_files(output)
    if has_old_receipt:  # Release 0.1.0 did not store the input directory.
        row = ["0001.mp4", "done", "0001.mp4.csv", 2, 0.04, 1.0, 1.0, 0.0, 0.0, ""]
        (output / ".0001.mp4.csv.done").write_text(json.dumps([[1, 2, "fingerprint"], 3, row]))
    else:  # Another memory card is mounted at the same path.
        tuesday = shutil.copytree(tuesday, monday, dirs_exist_ok=True)
    assert run_cli("batch", tuesday, "-o", output) == 0
    assert str(output / "replaced-1") in capsys.readouterr().err
    assert read_csv_files(output / "replaced-1") == before
    assert [row["frames"] for row in read_rows(output / "summary.csv")] == ["3"]


def test_batch_names_skipped_files_but_not_its_outputs(two_days, tmp_path, capsys):
    for name in "a.xyz", "b.xyz", "c.jpg", ".hidden":
        (two_days[0] / name).touch()
    assert run_cli("batch", two_days[0], "-o", two_days[0] / "tables", "-q") == 0
    capsys.readouterr()
    assert run_cli("batch", two_days[0], "-o", two_days[0] / "tables", "-q") == 0
    assert capsys.readouterr().err.splitlines() == [
        "lipe: skipped a.xyz and 1 more: .xyz is not a known video format",
        "lipe: skipped c.jpg: .jpg is not a known video format",
    ]
