"""Scripts, rendered data sets and training runs written for release 0.1.0."""

import json
import math
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from formats.helpers import (
    CLIP,
    FIXTURE_DIRECTORY,
    MODEL,
    assert_tables_match,
    parse_floats,
    read_columns,
    run_command,
)
from PIL import Image

import lipe

RENDERED = FIXTURE_DIRECTORY / "rendered"
# The outputs of the checkpoints in interrupted-runs.tar.xz, whose only nonzero parameters are output biases.
CHECKPOINT_PITCH, CHECKPOINT_YAW = 0.25, -0.35


def track_first_frame(model):
    with lipe.Tracker(model=model) as tracker, Image.open(RENDERED / "000/000002.jpg") as image:
        return tracker.update(np.asarray(image), 0)


def resume_run(name, dataset, tmp_path, *options):
    """Resume one of the interrupted runs with its original options, and return the exported model's path."""
    shutil.unpack_archive(FIXTURE_DIRECTORY / "interrupted-runs.tar.xz", tmp_path)
    common_options = ("--steps", 20, "--copies", 1, "--hold-out", "none", "--workers", 1)
    run_command("train", dataset, "-o", tmp_path / name, *common_options, *options)
    run_command("export", tmp_path / name, "-o", tmp_path / "resumed.lipe")
    return tmp_path / "resumed.lipe"


def assert_gaze_is_checkpoint_output(gaze):
    """Compare the angle from the direction of the camera, which is the same in the normalized frame."""
    position = np.array(gaze.head.position)
    angle = math.acos(-position @ gaze.vector / np.linalg.norm(position))
    assert angle == pytest.approx(math.acos(math.cos(CHECKPOINT_PITCH) * math.cos(CHECKPOINT_YAW)), abs=0.003)


def test_stored_script_gives_stored_labels(tmp_path):
    # A separate process: once Mesa has loaded its LLVM, importing Triton (as PyTorch's optimizers do) can crash.
    arguments = ["render", tmp_path / "clip.mp4", "--script", CLIP.with_name("script.toml")]
    subprocess.run([sys.executable, "-m", "lipe", *arguments], check=True)
    assert_tables_match(tmp_path / "clip.csv", CLIP.with_suffix(".csv"), 1e-4)


def test_stored_rendered_set_can_be_continued(tmp_path):
    dataset = RENDERED.copy(tmp_path / "rendered")
    limits = ("--max-head-yaw-deg", 30, "--max-eye-deg", 25, "--max-eye-down-deg", 20)
    run_command("render", dataset, "--count", 10, "--per-person", 2, "--seed", 7, *limits, "--workers", 1)
    actual, expected = read_columns(dataset / "labels.csv"), read_columns(RENDERED / "labels.csv")
    assert {name: actual[name][:8] for name in expected} == expected
    assert actual["image"][8:] == ["000/000008.jpg", "000/000009.jpg"]
    assert actual["person"][8:] == ["r7-4", "r7-4"]
    assert np.linalg.norm([parse_floats(actual[f"gaze_{axis}"]) for axis in "xyz"], axis=0) == pytest.approx(
        1, abs=1e-5
    )
    for name in expected["image"]:
        assert (dataset / name).read_bytes() == (RENDERED / name).read_bytes()


def test_stored_rendered_set_gives_stored_scores(tmp_path):
    run_command("evaluate", RENDERED, "--model", MODEL, "--people", "all", "-o", tmp_path)
    assert_tables_match(tmp_path / "scores.csv", FIXTURE_DIRECTORY / "scores.csv", 0.5)


def test_stored_finished_run_exports_its_weights_and_subjects(tmp_path):
    run_command("export", FIXTURE_DIRECTORY / "finished-run", "-o", tmp_path / "exported.lipe")
    actual, expected = track_first_frame(tmp_path / "exported.lipe"), track_first_frame(MODEL)
    for name in ("pitch", "yaw", "error", "openness"):
        assert getattr(actual, name) == pytest.approx(getattr(expected, name), abs=1e-5)
    actual_subjects, expected_subjects = (
        json.loads(zipfile.Path(path, "model.json").read_bytes())["people"]
        for path in (tmp_path / "exported.lipe", MODEL)
    )
    assert actual_subjects == expected_subjects


def test_stored_model_can_be_fine_tuned(tmp_path):
    options = ("--from", MODEL, "--steps", 1, "--copies", 1, "--hold-out", "none", "--workers", 1)
    run_command("train", RENDERED, "-o", tmp_path / "run", *options)
    run_command("export", tmp_path / "run", "-o", tmp_path / "tuned.lipe")
    actual, expected = track_first_frame(tmp_path / "tuned.lipe"), track_first_frame(MODEL)
    assert actual.vector == pytest.approx(expected.vector, abs=0.02)


def test_run_interrupted_in_student_training_resumes_from_checkpoint(tmp_path):
    options = ("--seed", 3, "--shares", 2.5, "--form", "concat", "--loss", "l1")
    assert_gaze_is_checkpoint_output(track_first_frame(resume_run("student", RENDERED, tmp_path, *options)))


def test_run_interrupted_in_eye_state_training_resumes_from_checkpoint(tmp_path):
    # The stored run had 1,000 closed eyes, made by repeating the first row. Its Student is complete and is kept.
    dataset = RENDERED.copy(tmp_path / "closed")
    lines = (dataset / "labels.csv").read_text().splitlines(keepends=True)
    (dataset / "labels.csv").write_text("".join(lines + lines[1:2] * 499))
    gaze = track_first_frame(resume_run("inspector", dataset, tmp_path))
    assert_gaze_is_checkpoint_output(gaze)
