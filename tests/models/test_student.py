import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from lipe.errors import ConfigurationError
from lipe.models.student import LIPEV2Student

PATCHES, LANDMARKS = torch.rand(3, 4, 8, 8), torch.randn(3, 956)
ARCHITECTURES = [{}, {"conv_layers": 2, "fusion": "concat"}]


def test_default_student_has_367618_parameters():
    assert sum(parameter.numel() for parameter in LIPEV2Student().parameters()) == 367_618


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_state_b_returns_two_angles_without_convolutions(architecture):
    student = LIPEV2Student(**architecture).eval()
    fine = student(PATCHES, LANDMARKS)
    student.appearance.register_forward_hook(lambda *_: pytest.fail("State B ran the convolutions"))
    coarse = student(None, LANDMARKS)
    assert fine.shape == coarse.shape == (3, 2)
    assert not torch.allclose(fine, coarse)


def test_flop_count_matches_layer_shapes():
    convolutions = 4 * 9 * (1 * 16 * 6 * 6 + 16 * 32 * 4 * 4 + 32 * 64 * 2 * 2)
    geometry, heads = 956 * 256 + 256 * 256, 2 * (256 * 64 + 64)
    for patches, multiply_adds in [(PATCHES[:1], convolutions + geometry + heads), (None, geometry + heads)]:
        with FlopCounterMode(display=False) as counter:
            LIPEV2Student()(patches, LANDMARKS[:1])
        assert counter.get_total_flops() == 2 * multiply_adds


def test_initialization_is_kaiming_for_hidden_and_xavier_for_output_layers():
    torch.manual_seed(0)
    student = LIPEV2Student()
    assert student.geometry[0].weight.std().item() == pytest.approx((2 / 956) ** 0.5, rel=0.02)
    assert student.appearance[4].weight.std().item() == pytest.approx((2 / (32 * 9)) ** 0.5, rel=0.03)
    assert 0.9 < student.yaw[-1].weight.abs().max().item() / (6 / 65) ** 0.5 <= 1


@pytest.mark.parametrize(("conv_layers", "fusion"), [(2, "add"), (3, "concat")])
def test_unsupported_architecture_is_rejected(conv_layers, fusion):
    with pytest.raises(ConfigurationError, match=f"got .{conv_layers}, '{fusion}'"):
        LIPEV2Student(conv_layers, fusion)
