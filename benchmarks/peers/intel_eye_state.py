"""Runs under the peers' Python: Intel's open-closed-eye-0001 on BGR eye crops (n, 32, 32, 3) in a .npy file.

Prints the probability that each eye is closed, as JSON.
"""

import json
import sys
from pathlib import Path

import numpy as np
import openvino

if __name__ == "__main__":
    model_directory, crops_path = sys.argv[1:]
    model = openvino.Core().compile_model(Path(model_directory, "open-closed-eye-0001.xml"), "CPU")
    inputs = np.load(crops_path).transpose(0, 3, 1, 2).astype(np.float32)
    print(json.dumps([model(crop[None])[0].flat[0].item() for crop in inputs]))
