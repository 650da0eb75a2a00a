import json
import zipfile

import numpy as np
import pytest
import torch
from video_helpers import run_cli

from lipe.errors import InputError
from lipe.gaze.model import BUNDLED_MODELS, read_model
from lipe.inference.runtime import CpuNetwork
from lipe.models.error_head import ErrorHead
from lipe.models.student import LIPEV2Student
from lipe.training.model_bundle import ModelBundle
from lipe.training.settings import ARCHITECTURES
from lipe.training.train import RESULT_FILE


def create_bundle(source):
    torch.manual_seed(0)
    if source in BUNDLED_MODELS:
        return ModelBundle.read_model(source)
    student = LIPEV2Student(**ARCHITECTURES[source]).eval()
    head = ErrorHead(student.appearance_feature_count)
    torch.nn.init.normal_(head.output_head[-1].weight, std=0.1)
    return ModelBundle(student, head, ARCHITECTURES[source])


def sample_inputs(student, row_count):
    return torch.rand(row_count, 4, 8, 8), student.landmark_mean + 0.02 * torch.randn(row_count, 956)


@pytest.mark.parametrize("source", [*ARCHITECTURES, *BUNDLED_MODELS])
@torch.no_grad()
def test_litert_graphs_match_pytorch(source, tmp_path):
    bundle = create_bundle(source)
    bundle.write_model(tmp_path / "model.lipe")
    coarse, fine = map(CpuNetwork, read_model(tmp_path / "model.lipe")[1].values())
    student = bundle.student
    for _ in range(5):
        patches, landmarks = sample_inputs(student, 1)
        geometry, state_b = coarse(landmarks[0].numpy())
        state_a, log_error = fine(geometry, patches[0].numpy())
        assert np.abs(state_b - student(None, landmarks).numpy()).max() < 1e-5
        assert np.abs(state_a - student(patches, landmarks).numpy()).max() < 1e-5
        expected = bundle.error_network(student.embed_geometry(landmarks), student.embed_appearance(patches))
        assert log_error.item() == pytest.approx(expected.item(), abs=1e-4)
    restored = ModelBundle.read_model(tmp_path / "model.lipe")
    torch.testing.assert_close(restored.student.state_dict(), student.state_dict())


@pytest.mark.parametrize("source", ["open", "concat"])
def test_onnx_outputs_match_pytorch(source, tmp_path, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    bundle, path = create_bundle(source), tmp_path / "gaze.onnx"
    bundle.write_checkpoint(tmp_path / RESULT_FILE)
    assert run_cli("export", source if source in BUNDLED_MODELS else tmp_path, "-o", path) == 0
    assert b"student.py" not in path.read_bytes()
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    windows = json.loads(session.get_modelmeta().custom_metadata_map["patch_windows"])
    assert tuple(map(tuple, windows)) == bundle.student.patch_windows
    for row_count in (1, 7):
        patches, landmarks = sample_inputs(bundle.student, row_count)
        inputs = {"patches": patches.numpy(), "landmarks": landmarks.numpy()}
        state_a, state_b = session.run(["gaze", "coarse_gaze"], inputs)
        with torch.no_grad():
            assert state_a == pytest.approx(bundle.student(patches, landmarks).numpy(), abs=1e-5)
            assert state_b == pytest.approx(bundle.student(None, landmarks).numpy(), abs=1e-5)


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_shipped_student_has_367618_parameters(name):
    student = ModelBundle.read_model(name).student
    assert sum(parameter.numel() for parameter in student.parameters()) == 367_618


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_shipped_coarse_graph_has_low_rank_first_layer(name):
    assert len(read_model(name)[1]["coarse"]) < 4 * 256 * 956  # The size of the full layer alone.


def test_export_of_shipped_model_reproduces_its_graphs(tmp_path):
    assert run_cli("export", "open", "-o", tmp_path / "model.lipe") == 0
    assert read_model(tmp_path / "model.lipe") == read_model("open")


def test_error_weights_survive_checkpoint_and_model_file(tmp_path):
    bundle = create_bundle("open")
    bundle.error_weights = {"head_yaw": 0.1}
    bundle.write_checkpoint(tmp_path / RESULT_FILE)
    assert run_cli("export", tmp_path, "-o", tmp_path / "model.lipe") == 0
    assert ModelBundle.read_model(tmp_path / "model.lipe").error_weights == {"head_yaw": 0.1}


def test_model_with_corrupt_graph_is_rejected(tmp_path):
    with (
        zipfile.ZipFile(BUNDLED_MODELS["open"]) as source,
        zipfile.ZipFile(tmp_path / "bad.lipe", "w") as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name)[: 100 if name == "fine.tflite" else None])
    with pytest.raises(InputError, match=r"bad\.lipe"):
        ModelBundle.read_model(tmp_path / "bad.lipe")


@pytest.mark.parametrize("content", [{"student": {}}, [1, 2]])
def test_checkpoint_with_other_content_is_rejected(content, tmp_path, capsys):
    torch.save(content, tmp_path / RESULT_FILE)
    assert run_cli("export", tmp_path, "-o", tmp_path / "model.lipe") == 1
    assert "not a training checkpoint" in capsys.readouterr().err


def test_checkpoint_with_pickled_call_is_rejected_without_running_it(tmp_path):
    class CreatesFileWhenUnpickled:
        def __reduce__(self):
            return (tmp_path / "marker").touch, ()

    torch.save({"student": CreatesFileWhenUnpickled()}, tmp_path / RESULT_FILE)
    assert run_cli("export", tmp_path, "-o", tmp_path / "model.lipe") == 1
    assert not (tmp_path / "marker").exists()
