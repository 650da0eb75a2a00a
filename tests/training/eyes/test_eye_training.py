import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from face_images import frame_with
from video_helpers import write_image

from lipe.cli.main import main
from lipe.inference.runtime import Runtime
from lipe.models.eye_network import EyeNetwork
from lipe.training.eyes.augmentation import augment_eyes
from lipe.training.eyes.datasets import read_fairface_examples
from lipe.training.eyes.export import export_eye_network

REBUILD_SCRIPT = Path(__file__).parents[3] / "tools/rebuild_eye_network.py"


def test_exported_graph_matches_pytorch():
    torch.manual_seed(0)
    network, crops = EyeNetwork(), torch.rand(2, 1, 32, 40) * 255
    network(torch.rand(8, 1, 32, 40) * 255)  # Gives the batch normalization statistics to fold.
    actual = Runtime().load(export_eye_network(network))(crops[:, 0].numpy())
    for values, expected in zip(actual, network.eval()(crops), strict=True):
        np.testing.assert_allclose(values, expected.detach().flatten(), atol=1e-5)


def test_augmented_landmarks_follow_augmented_pixels():
    torch.manual_seed(0)
    crop = cv2.circle(np.full((80, 96), 200, np.uint8), (57, 35), 4, 0, cv2.FILLED)
    point = torch.tensor([57 - 47.5, 35 - 39.5]) / 90
    images, points, occluded = augment_eyes(
        torch.tensor(crop).expand(200, -1, -1), point.expand(200, 76, 2), torch.zeros(200, dtype=bool)
    )
    darkest = np.array([cv2.minMaxLoc(cv2.blur(image[0].numpy(), (3, 3)))[2] for image in images])
    distances = np.linalg.norm(points[:, 0].numpy() * 60 + (19.5, 15.5) - darkest, axis=1)
    assert np.median(distances[~occluded]) < 1 and points[:, 0].std(0).min() > 0.02


@pytest.fixture
def fairface_directory(astronaut, tmp_path):
    (tmp_path / "fairface/train").mkdir(parents=True)
    for name in ("a", "b"):
        write_image(
            tmp_path / f"fairface/train/{name}.jpg", frame_with(astronaut, (112, 80, 1.8), size=(224, 224))
        )
    (tmp_path / "fairface/train_labels.csv").write_text("file,age\ntrain/a.jpg,30-39\ntrain/b.jpg,10-19\n")
    return tmp_path / "fairface"


def test_fairface_reader_skips_children_and_labels_open_eyes(fairface_directory):
    examples = list(read_fairface_examples(fairface_directory))
    ((_, columns, labels),) = (example for example in examples if not example[0].startswith("edited"))
    assert columns["crop"].shape == (2, 80, 96)
    assert [np.argmax(label.likelihood) for label in labels] == [0, 0]
    assert np.abs(columns["points"][:, 71]).max() < 0.06  # The pupils are near the centers of the eyes.


def test_rebuild_script_writes_graph_that_runs(fairface_directory, tmp_path):
    assert not main(
        ["render", str(tmp_path / "renders"), "--conditions", "cabin", "--count", "4", "--workers", "1"]
    )
    arguments = ["renders", fairface_directory, "checkpoint.pt", "--steps", "2", "-o", "eyes.tflite"]
    subprocess.run([sys.executable, REBUILD_SCRIPT, *arguments], cwd=tmp_path, check=True)
    state, points = Runtime().load(tmp_path / "eyes.tflite")(np.zeros((2, 32, 40)))
    assert (state.shape, points.shape) == ((10,), (304,)) and np.isfinite(points).all()
