import csv
import json
import shutil

import cv2
import pytest

from lipe.cli.main import main
from lipe.synthetic.dataset import DatasetConfig, render_dataset

COLUMNS = (
    "image,person,gaze_x,gaze_y,gaze_z,fx,fy,cx,cy,head_pitch,head_yaw,head_roll,head_x,head_y,head_z,"
    "eye_pitch,eye_yaw,openness_left,openness_right,hidden_left,hidden_right,eyewear,light,skin,mount,occluder"
)


def run_render(directory, count, *options):
    return main(
        ["render", str(directory), "--count", str(count), "--seed", "4", "--per-person", "3", *options]
    )


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*.*")}


@pytest.fixture(scope="module")
def dataset_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("images")
    assert run_render(directory, 8, "--workers", "2") == 0
    return directory


def test_labels_have_one_row_per_image_with_person_id(dataset_directory):
    lines = (dataset_directory / "labels.csv").read_text().splitlines()
    rows = list(csv.DictReader(lines))
    assert lines[0] == COLUMNS
    assert [row["person"] for row in rows] == ["r4-0"] * 3 + ["r4-1"] * 3 + ["r4-2"] * 2
    assert {cv2.imread(str(dataset_directory / row["image"])).shape for row in rows} == {(256, 256, 3)}
    assert len({row["gaze_x"] for row in rows}) == 8


def test_render_resumes_after_partial_row_with_identical_bytes(dataset_directory, tmp_path):
    directory = shutil.copytree(dataset_directory, tmp_path / "interrupted")
    lines = (directory / "labels.csv").read_bytes().splitlines(keepends=True)
    (directory / "labels.csv").write_bytes(b"".join(lines[:5]) + lines[5][:30])
    for index in range(4, 8):
        (directory / f"000/{index:06d}.jpg").write_bytes(b"partial")
    assert run_render(directory, 8, "--workers", "1") == 0
    assert read_files(directory) == read_files(dataset_directory)


def test_render_with_smaller_count_changes_no_file(dataset_directory):
    before = read_files(dataset_directory)
    assert run_render(dataset_directory, 2) == 0
    assert read_files(dataset_directory) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--seed", "5"], "other settings"),
        (["--max-eye-deg", "20"], "other settings"),
        (["--conditions", "cabin"], "other settings"),
        (["--seed", "-1"], "seed"),
    ],
)
def test_render_rejects_existing_set_with_other_settings(dataset_directory, capsys, options, message):
    before = read_files(dataset_directory)
    assert run_render(dataset_directory, 9, *options) == 1
    assert message in capsys.readouterr().err
    assert read_files(dataset_directory) == before


def test_render_rejects_directory_with_other_files(tmp_path, capsys):
    (tmp_path / "labels.csv").write_text("mine")
    assert run_render(tmp_path, 1) == 1
    assert "has other files" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_render_rejects_locked_directory(tmp_path, capsys):
    first = render_dataset(tmp_path, 1, DatasetConfig(seed=4, images_per_person=3))
    assert next(first) == 0
    assert run_render(tmp_path, 1) == 1
    assert "another process" in capsys.readouterr().err
    first.close()


def test_recipe_is_compared_after_parsing(dataset_directory, tmp_path):
    directory = shutil.copytree(dataset_directory, tmp_path / "copy")
    limits = {"max_eye_down_deg": 50, "max_eye_deg": 40, "max_head_yaw_deg": 60}
    recipe = {"limits": limits, "per_person": 3, "seed": 4}
    assert json.loads((directory / "recipe.json").read_text()) == recipe
    (directory / "recipe.json").write_text(json.dumps(recipe, indent=8))
    assert run_render(directory, 8) == 0


def test_cabin_set_stores_conditions_and_appends_columns(tmp_path):
    assert run_render(tmp_path, 2, "--conditions", "cabin") == 0
    assert json.loads((tmp_path / "recipe.json").read_text())["conditions"] == "cabin"
    header, *rows = (tmp_path / "labels.csv").read_text().splitlines()
    assert len(rows) == 2
    assert header == (
        f"{COLUMNS},expression,eye_shape,low_frames,mouth_openness,"
        "aperture_left,visible_aperture_left,eye_x_left,eye_y_left,"
        "aperture_right,visible_aperture_right,eye_x_right,eye_y_right"
    )
