"""The GPU path on a software Vulkan driver. A process selects its driver once, so each test starts its own."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lipe
from lipe.geometry import angle_between

SWIFTSHADER = Path(os.environ.get("LIPE_VULKAN_DRIVER", "/usr/lib/chromium/vk_swiftshader_icd.json"))

GPU_PROGRAM = """
import pickle, sys
import numpy as np
import lipe, lipe.inference.runtime
from lipe.face.landmarks import GRAPH_DIRECTORY
from lipe.gaze.model import read_model
from lipe.inference.gpu import GpuNetwork

networks = []
for graph in [*GRAPH_DIRECTORY.parent.rglob("*.tflite"), *read_model("default")[1].values()]:
    cpu, gpu = lipe.inference.runtime.CpuNetwork(graph), GpuNetwork(graph)
    inputs = [np.random.default_rng(0).random(get_tensor().shape[1:]) for get_tensor in cpu._inputs]
    networks.append((gpu._model.is_fully_accelerated(), cpu(*inputs), gpu(*inputs)))

del lipe.inference.runtime.CpuNetwork  # A fallback would now fail.
image, tracker = pickle.load(sys.stdin.buffer), lipe.Tracker(device="gpu")
stream = [tracker.update(image, index / 30) for index in range(4)]
pickle.dump((networks, [(gaze.landmarks, gaze.vector) for gaze in stream]), sys.stdout.buffer)
"""


def run_python_with_driver(driver, *arguments, stdin=b""):
    environment = os.environ | {"VK_ICD_FILENAMES": str(driver), "VK_DRIVER_FILES": str(driver)}
    return subprocess.run([sys.executable, *arguments], input=stdin, capture_output=True, env=environment)


@pytest.mark.skipif(not SWIFTSHADER.exists(), reason="needs Debian's chromium, or LIPE_VULKAN_DRIVER")
def test_gpu_outputs_match_cpu_for_every_network(astronaut):
    process = run_python_with_driver(SWIFTSHADER, "-c", GPU_PROGRAM, stdin=pickle.dumps(astronaut))
    stderr_lines = [line for line in process.stderr.splitlines() if b"DestroyAccelerator" not in line]
    assert (process.returncode, stderr_lines) == (0, [])
    networks, stream = pickle.loads(process.stdout)

    assert len(networks) >= 8  # Two detectors, three mesh graphs, the eye network and the model's graphs.
    for accelerated, cpu, gpu in networks:
        assert accelerated
        for expected, actual in zip(cpu, gpu, strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-3, strict=True)

    tracker = lipe.Tracker()
    for index, (landmarks, vector) in enumerate(stream):
        gaze = tracker.update(astronaut, index / 30)
        np.testing.assert_allclose(landmarks, gaze.landmarks, atol=0.1)
        assert np.degrees(angle_between(vector, gaze.vector)) < 0.2


@pytest.mark.skipif(sys.platform != "linux", reason="only Vulkan's driver can be disabled")
def test_missing_gpu_gives_one_line_error(astronaut, tmp_path):
    Image.fromarray(astronaut).save(tmp_path / "face.png")
    command = ["-m", "lipe", "run", tmp_path / "face.png", "-o", tmp_path / "gaze.csv", "--device", "gpu"]
    process = run_python_with_driver(tmp_path / "no-driver.json", *command)
    (line,) = process.stderr.decode().splitlines()
    assert process.returncode != 0
    assert "no usable GPU" in line
    assert not (tmp_path / "gaze.csv").exists()
