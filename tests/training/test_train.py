"""Rendering, training, export and evaluation, through the commands."""

import itertools
import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from video_helpers import read_rows, run_cli

from lipe import Tracker
from lipe.errors import InputError
from lipe.sources.base import SourceOptions
from lipe.training import fit_student, train, trainer
from lipe.training.datasets import Dataset
from lipe.training.features import extract_features
from lipe.training.model_bundle import ModelBundle
from lipe.training.preprocessing import FLIPPED_COPY, ORIGINAL_COPY
from lipe.training.pseudo_labels import apply_pseudo_labels
from lipe.training.teachers import load_teacher
from lipe.training.unlabeled_directories import read_unlabeled_dataset
from lipe.training.validation import compute_angular_errors


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    directory = tmp_path_factory.mktemp("training") / "faces"
    assert run_cli("render", directory, "--count", 96, "--per-person", 16, "--seed", 5, "--workers", 1) == 0
    return directory


def run_training(faces, run_directory, *options):
    common_options = ("--cache", faces.parent / "cache", "--copies", 1, "--workers", 1)
    return run_cli("train", faces, "-o", run_directory, *common_options, *options)


def read_student(run_directory):
    return ModelBundle.read_checkpoint(run_directory / train.RESULT_FILE).student


def compute_training_error_deg(faces, student):
    features = extract_features(
        Dataset.read_directory(faces).select_splits("train"), faces.parent / "cache", (0, 1)
    )
    return math.degrees(np.nanmean(compute_angular_errors(student, features)))


def test_trained_model_fits_training_data_and_is_scored_on_unseen_subjects(faces, tmp_path):
    assert run_training(faces, tmp_path / "run", "--steps", 400) == 0
    assert run_cli("export", tmp_path / "run", "-o", tmp_path / "mine.lipe") == 0
    assert compute_training_error_deg(faces, ModelBundle.read_model(tmp_path / "mine.lipe").student) < 6
    assert run_cli("evaluate", faces, "--model", tmp_path / "mine.lipe", "-o", tmp_path / "scores") == 0
    rows = read_rows(tmp_path / "scores/scores.csv")
    assert [row["group"] for row in rows if row["by"] == "person"] == ["r5-0", "r5-5"]
    assert {"all", "angle_deg", "light"} <= {row["by"] for row in rows}


@pytest.mark.parametrize("model", ["default", "open"])
def test_evaluate_prints_and_writes_same_scores_for_shipped_model(faces, tmp_path, capsys, model):
    assert run_cli("evaluate", faces, "--model", model, "-o", tmp_path, "--worst", 200) == 0
    overall = read_rows(tmp_path / "scores.csv")[0]
    assert overall["people"] == "6" and float(overall["error_deg"]) < 8

    lines = capsys.readouterr().out.splitlines()
    printed = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")]
    printed_overall = dict(zip(printed[0], printed[2], strict=True))
    assert (printed_overall[""], printed_overall["Images"]) == ("all", overall["images"])
    assert float(printed_overall["Error (95%)"].split()[0]) == pytest.approx(
        float(overall["error_deg"]), abs=0.006
    )

    worst = read_rows(tmp_path / "worst.csv")
    errors_deg = [float(row["error_deg"]) for row in worst]
    assert errors_deg == sorted(errors_deg, reverse=True)
    assert np.mean(errors_deg) == pytest.approx(float(overall["error_deg"]), abs=0.006)
    assert printed[-len(worst) :] == [list(row.values())[1:] for row in worst]

    with Image.open(tmp_path / "1-faces.png") as plot:
        is_colored = np.ptp(np.asarray(plot.convert("RGB")), axis=2) > 30  # Axes and text are gray.
    panels = [panel for half in np.array_split(is_colored, 2) for panel in np.array_split(half, 3, axis=1)]
    assert all(panel.sum() > 200 for panel in panels)


def test_interrupted_run_resumes_to_identical_weights(faces, tmp_path, monkeypatch, capsys):
    reference, interrupted = tmp_path / "reference", tmp_path / "interrupted"
    assert run_training(faces, reference, "--steps", 10) == 0
    call_counter, augment_patches = itertools.count(1), fit_student._augment_patches

    def interrupt_seventh_step(patches):
        if next(call_counter) == 7:
            raise KeyboardInterrupt
        return augment_patches(patches)

    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_S", 0)
    monkeypatch.setattr(fit_student, "_augment_patches", interrupt_seventh_step)
    assert run_training(faces, interrupted, "--steps", 10) == 130
    assert run_cli("export", interrupted, "-o", tmp_path / "early.lipe") == 1
    assert run_training(faces, interrupted, "--steps", 10, "--seed", 1) == 1
    assert "seed was 0, not 1" in capsys.readouterr().err

    settings_path = interrupted / "settings.json"
    settings_path.write_text(json.dumps(json.loads(settings_path.read_text()), sort_keys=True))
    assert run_training(faces, interrupted, "--steps", 10) == 0
    assert next(call_counter) == 12  # six steps, the interrupted one, and the last four
    actual, expected = read_student(interrupted).state_dict(), read_student(reference).state_dict()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_fine_tuning_starts_from_initial_model_and_reduces_error(faces, tmp_path):
    errors_deg = []
    for step_count in (1, 40):
        assert run_training(faces, tmp_path / str(step_count), "--from", "open", "--steps", step_count) == 0
        errors_deg.append(compute_training_error_deg(faces, read_student(tmp_path / str(step_count))))
    initial_error_deg = compute_training_error_deg(faces, ModelBundle.read_model("open").student)
    assert errors_deg[0] == pytest.approx(initial_error_deg, abs=0.7)
    assert errors_deg[1] < errors_deg[0] - 1


@pytest.fixture(scope="module")
def unlabeled_faces(faces):
    return (faces / "000").copy(faces.with_name("unlabeled"))


def test_student_learns_gaze_of_unlabeled_faces_from_default_teacher(
    faces, unlabeled_faces, tmp_path, capsys
):
    assert run_training(unlabeled_faces, tmp_path, "--steps", 300, "--copies", 3) == 0
    assert "a teacher labels its 96 images" in capsys.readouterr().err
    features = extract_features(Dataset.read_directory(faces).select_splits("train"), faces.parent / "cache")
    assert math.degrees(np.median(compute_angular_errors(read_student(tmp_path), features))) < 9


def test_table_teacher_gives_true_labels_to_listed_images_only(faces, tmp_path):
    samples = Dataset.read_directory(faces).select_visible_eyes().samples[:12]
    rows = [",".join([str(sample.image_path), *map(str, sample.gaze)]) for sample in samples[1:]]
    (tmp_path / "teacher.csv").write_text("\n".join(["image,gaze_x,gaze_y,gaze_z", *rows]))
    unlabeled = Dataset("unlabeled", [replace(sample, gaze=np.full(3, np.nan)) for sample in samples])
    copies = (ORIGINAL_COPY, FLIPPED_COPY)
    features = extract_features(unlabeled, tmp_path, copies)
    estimates = load_teacher(str(tmp_path / "teacher.csv"))(unlabeled, features)
    actual = apply_pseudo_labels(unlabeled, features, [estimates], False)
    expected = extract_features(Dataset("labeled", samples), tmp_path)
    assert actual.angles == pytest.approx(expected.angles[expected.sample_indices > 0], abs=0.03)


def test_backbone_is_fine_tuned_and_its_table_teaches_another_run(faces, unlabeled_faces, tmp_path):
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 8, 16, 16], depths=[1] * 4, layer_type="basic"
    )
    transformers.ResNetModel(config).save_pretrained(tmp_path / "resnet")
    options = ("--backbone", tmp_path / "resnet", "--backbone-steps", 150, "--steps", 1)
    assert run_training(unlabeled_faces, tmp_path / "first", *options) == 0

    dataset = read_unlabeled_dataset(unlabeled_faces, SourceOptions(), pytest.fail)
    features = extract_features(dataset, faces.parent / "cache", (ORIGINAL_COPY, FLIPPED_COPY))
    table = str(tmp_path / "first" / train.TEACHER_TABLE_FILE)
    actual, expected = (load_teacher(name)(dataset, features) for name in (table, "open"))
    error, spread = (np.nanmedian(np.linalg.norm(angles, axis=1)) for angles in (actual - expected, expected))
    assert math.radians(0.5) < error < 0.5 * spread
    assert run_training(unlabeled_faces, tmp_path / "second", "--teacher", table, "--steps", 1) == 0
    assert read_rows(Path(table))[0]["image"].startswith("../")
    with pytest.raises(InputError, match="lists no image of faces"):
        load_teacher(table)(
            labeled := Dataset.read_directory(faces), extract_features(labeled, faces.parent / "cache")
        )


def test_backbone_of_another_architecture_is_rejected(unlabeled_faces, tmp_path, capsys):
    transformers.BertConfig().save_pretrained(tmp_path / "bert")
    assert run_training(unlabeled_faces, tmp_path / "run", "--backbone", tmp_path / "bert") == 1
    assert "'bert', expected 'resnet'" in capsys.readouterr().err and not (tmp_path / "run").exists()


def test_patch_windows_are_stored_in_model_and_used_by_tracker(faces, tmp_path):
    options = ("--from", "open", "--steps", 1, "--batch-size", 16, "--patch-windows", 20, 16, 48, 24)
    assert run_training(faces, tmp_path / "run", *options) == 0
    assert run_cli("export", tmp_path / "run", "-o", tmp_path / "mine.lipe") == 0
    dataset = Dataset.read_directory(faces).select_splits("train")
    features = extract_features(dataset, faces.parent / "cache")
    sample = dataset.samples[features.sample_indices[0]]
    gaze = Tracker(model=tmp_path / "mine.lipe").estimate(sample.read_pixels(), sample.camera)
    assert gaze.patches == pytest.approx(features.extract_patches(((20, 16), (48, 24)))[0], abs=1e-5)


@pytest.mark.parametrize(
    ("is_labeled", "options", "message"),
    [
        (True, ["--teacher", "open"], "apply only to unlabeled data"),
        (True, ["--backbone", "resnet"], "apply only to unlabeled data"),
        (True, ["--patch-windows", 26, 22, 56, 41], "(64, 40) pixels, got (56, 41)"),
        (True, ["--batch-size", 4097], "at most 4096"),
        (False, ["--backbone-steps", 5], "needs a backbone"),
        (False, ["--backbone", "./absent"], "directory ./absent does not exist"),
        (False, ["--teacher", "absent.lipe"], "absent.lipe"),
        (False, ["--eye-contact"], "at least 200 are required"),
    ],
)
def test_invalid_teacher_option_is_rejected(
    faces, unlabeled_faces, tmp_path, capsys, is_labeled, options, message
):
    assert run_training(faces if is_labeled else unlabeled_faces, tmp_path, *options) == 1
    assert message in capsys.readouterr().err


def test_misnamed_labels_file_is_not_treated_as_unlabeled_data(unlabeled_faces, tmp_path, capsys):
    (unlabeled_faces.copy(tmp_path / "faces") / "Labels.csv.txt").touch()
    assert run_training(tmp_path / "faces", tmp_path / "run") == 1
    assert "labels.csv" in capsys.readouterr().err and not (tmp_path / "run").exists()
