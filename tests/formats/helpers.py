"""Helpers that use only the command line and the standard file formats, so internal renames cannot affect them."""

import csv
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from lipe.cli.main import main

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures/formats"
MODEL = FIXTURE_DIRECTORY / "model.lipe"
CLIP = FIXTURE_DIRECTORY / "clip/clip.mp4"
CLIP_OPTIONS = ("--model", MODEL, "--camera", FIXTURE_DIRECTORY / "clip/camera.yaml")
CLIP_ROWS = slice(31)  # Later, a hand covers the face, and rounding decides when the track is lost.
# Each frame's landmarks position the next frame's crop, which amplifies rounding. Between SSE4 and AVX2 code paths,
# the largest measured difference in a stream is 0.013 (radians or openness), and the largest median is 0.0014.
STREAM_TOLERANCE, STREAM_MEDIAN_TOLERANCE = 0.035, 0.003


def run_command(*arguments):
    """Run `lipe` with `arguments` and assert exit status 0."""
    assert main([str(argument) for argument in arguments]) == 0


def read_columns(path):
    """Return the columns of a CSV file by name, each as a list of strings."""
    with path.open(newline="", encoding="utf-8") as file:
        return {name: values for name, *values in zip(*csv.reader(file), strict=True)}


def parse_floats(cells):
    """Convert CSV cells to an array, with NaN for an empty cell."""
    return np.array([float(cell or "nan") for cell in cells])


def assert_tables_match(
    actual_path,
    expected_path,
    tolerance,
    median_tolerance=math.inf,
    rows=slice(None),
    openness_median_tolerance=None,
):
    """Assert that a CSV file has the expected columns, in order, and the expected values in `rows`.

    Added columns are permitted. The tolerances bound the largest and the median absolute difference in a column.
    `openness_median_tolerance` replaces `median_tolerance` for the openness columns.
    """
    actual_columns, expected_columns = read_columns(actual_path), read_columns(expected_path)
    assert [name for name in actual_columns if name in expected_columns] == list(expected_columns)
    for name in expected_columns:
        assert len(actual_columns[name]) == len(expected_columns[name]), name
        actual, expected = actual_columns[name][rows], expected_columns[name][rows]
        if name == "state":  # Rounding can shift a keyframe, and with it the following ones.
            assert Counter(actual) == pytest.approx(Counter(expected), abs=len(expected) * 0.07)
            continue
        unit = 1000 if name.startswith("pose_T") else 1  # OpenFace's positions are in millimeters.
        try:
            expected_values = parse_floats(expected) / unit
        except ValueError:
            assert actual == expected, name
            continue
        actual_values = parse_floats(actual) / unit
        np.testing.assert_allclose(actual_values, expected_values, 0, tolerance, err_msg=name)
        limit = (name.startswith("openness") and openness_median_tolerance) or median_tolerance
        assert np.median(np.nan_to_num(abs(actual_values - expected_values))) <= limit, name


def assert_json_matches(actual, expected, tolerance, location="$"):
    """Assert that parsed JSON has the expected values within an absolute `tolerance`. Added keys are permitted."""
    match expected:
        case dict():
            assert actual.keys() >= expected.keys(), location
            for key, value in expected.items():
                assert_json_matches(actual[key], value, tolerance, f"{location}.{key}")
        case list():
            assert len(actual) == len(expected), location
            for index, value in enumerate(expected):
                assert_json_matches(actual[index], value, tolerance, f"{location}[{index}]")
        case float():
            assert actual == pytest.approx(expected, abs=tolerance), location
        case _:
            assert actual == expected, location
