"""Models, profiles, camera files, looks tables and batch results written for release 0.1.0."""

import json
import os

import numpy as np
import pyarrow.parquet
import pytest
from formats.helpers import (
    CLIP,
    CLIP_OPTIONS,
    CLIP_ROWS,
    FIXTURE_DIRECTORY,
    MODEL,
    STREAM_TOLERANCE,
    assert_json_matches,
    assert_tables_match,
    parse_floats,
    read_columns,
    run_command,
)

import lipe
from lipe.io.camera_files import read_camera

PROFILE = CLIP.with_name("profile.json")
BATCH = FIXTURE_DIRECTORY / "batch"
BATCH_VIDEO_MTIME_S = 1_700_000_000  # as in the receipt
# Like release 0.1.0, `--full-mesh` does not average the landmarks of successive fits.
STORED_TABLE_OPTIONS = (*CLIP_OPTIONS, "--full-mesh")
# Release 0.1.0 followed the eyes between mesh fits with other networks, so single frames differ by up to 3 degrees.
MAX_FRAME_DIFFERENCE = 0.07
OPENNESS_MEDIAN_TOLERANCE = 0.035  # That release's openness also saturated nearer to 1.
MEDIAN_TOLERANCE = 0.01  # detects a wrong sign, unit or column; test_golden.py detects smaller changes


def assert_matches_clip_table(actual_path, expected_path):
    assert_tables_match(
        actual_path,
        expected_path,
        MAX_FRAME_DIFFERENCE,
        MEDIAN_TOLERANCE,
        CLIP_ROWS,
        OPENNESS_MEDIAN_TOLERANCE,
    )


def test_stored_camera_file_loads_every_value():
    expected = lipe.Camera(1013.58, 1013.58, 191.5, 102.32, (-0.05, 0.01, 0, 0, 0), size=(384, 320))
    assert read_camera(CLIP.with_name("camera.yaml")) == expected


def test_stored_model_gives_stored_gaze_table(tmp_path):
    run_command("run", CLIP, *STORED_TABLE_OPTIONS, "-o", tmp_path / "gaze.csv")
    assert_matches_clip_table(tmp_path / "gaze.csv", CLIP.with_name("gaze.csv"))
    actual, expected = (
        np.stack([parse_floats(read_columns(path)[f"gaze_{axis}"][CLIP_ROWS]) for axis in "xyz"], axis=1)
        for path in (tmp_path / "gaze.csv", CLIP.with_name("gaze.csv"))
    )
    assert np.degrees(np.nanmean(np.linalg.norm(actual - expected, axis=1))) < 1


def test_openface_output_matches_stored_table(tmp_path):
    run_command("run", CLIP, *STORED_TABLE_OPTIONS, "--format", "openface", "-o", tmp_path / "gaze.csv")
    assert_matches_clip_table(tmp_path / "gaze.csv", CLIP.with_name("openface.csv"))


def test_json_lines_output_keeps_stored_keys_and_types(tmp_path):
    run_command("run", CLIP, *CLIP_OPTIONS, "-o", tmp_path / "gaze.jsonl")
    actual, expected = (
        {(key, type(value)) for key, value in json.loads(path.read_text().splitlines()[0]).items()}
        for path in (tmp_path / "gaze.jsonl", FIXTURE_DIRECTORY / "drive/gaze.jsonl")
    )
    assert actual >= expected


def test_parquet_output_keeps_stored_schema(tmp_path):
    run_command("run", CLIP, *CLIP_OPTIONS, "-o", tmp_path / "gaze.parquet")
    expected = pyarrow.parquet.read_schema(FIXTURE_DIRECTORY / "drive/gaze.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "gaze.parquet", columns=expected.names).schema == expected


def test_stored_profile_round_trips_every_value():
    assert_json_matches(json.loads(lipe.Profile.load(PROFILE).to_json()), json.loads(PROFILE.read_bytes()), 0)


def test_stored_profile_corrects_stored_model(tmp_path):
    run_command("run", CLIP, *STORED_TABLE_OPTIONS, "--profile", PROFILE, "-o", tmp_path / "gaze.csv")
    assert_matches_clip_table(tmp_path / "gaze.csv", CLIP.with_name("gaze-calibrated.csv"))


def test_stored_looks_table_gives_stored_profile(tmp_path):
    run_command("calibrate", CLIP.with_name("looks.csv"), *CLIP_OPTIONS, "-o", tmp_path / "profile.json")
    actual, expected = (json.loads(path.read_bytes()) for path in (tmp_path / "profile.json", PROFILE))
    assert_json_matches(actual, expected, STREAM_TOLERANCE)


@pytest.fixture
def batch_directories(tmp_path):
    """Return the input directory of the stored batch, and a copy of its output directory."""
    (tmp_path / "videos/monday").mkdir(parents=True)
    video = CLIP.copy(tmp_path / "videos/monday/0001.mp4")
    os.utime(video, (BATCH_VIDEO_MTIME_S, BATCH_VIDEO_MTIME_S))
    return tmp_path / "videos", BATCH.copy(tmp_path / "results")


def test_batch_reruns_into_stored_output_directory(batch_directories):
    input_directory, output_directory = batch_directories
    run_command(
        "batch", input_directory, "-o", output_directory, "--model", MODEL, "--full-mesh", "--workers", 1
    )
    assert_tables_match(output_directory / "summary.csv", BATCH / "summary.csv", 0.06)  # 2 of the 36 frames
    assert_matches_clip_table(output_directory / "monday/0001.mp4.csv", BATCH / "monday/0001.mp4.csv")
