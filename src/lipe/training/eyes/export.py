"""Conversion of a trained eye network to the graph that the tracker runs."""

import copy

from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from lipe.face.eye_crops import CROP_SIZE
from lipe.models.eye_network import EyeNetwork
from lipe.training.litert import convert_to_litert


def export_eye_network(network: EyeNetwork) -> bytes:
    """Return a LiteRT graph from both eyes' crops (2, 32, 40) to their states (10,) and landmarks (304,)."""
    network = copy.deepcopy(network).eval()
    layers = network.features
    for index in range(0, len(layers), 3):
        layers[index], layers[index + 1] = fuse_conv_bn_eval(layers[index], layers[index + 1]), nn.Identity()  # type: ignore[type-var,arg-type]
    width, height = CROP_SIZE

    def predict_pair(crops: Tensor) -> tuple[Tensor, Tensor]:
        state, points = network(crops.reshape(-1, 1, height, width))
        return state.reshape(1, -1), points.reshape(1, -1)

    return convert_to_litert(network, predict_pair, (2, height, width))
