"""Rebuild the eye network from a rendered cabin set and FairFace. Requires the train extra. See docs/eye-state.md."""

import argparse
import itertools
from pathlib import Path

from lipe.face.eye_tracker import EYE_NETWORK_PATH
from lipe.filesystem.atomic import atomic_write
from lipe.process_setup import configure_process
from lipe.training.eyes.datasets import group_examples, read_fairface_examples, read_rendered_examples
from lipe.training.eyes.export import export_eye_network
from lipe.training.eyes.fitting import fit_eye_network

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("renders", type=Path, help="a set from lipe render --conditions cabin")
    parser.add_argument("fairface", type=Path, help="the directory that holds FairFace's train_labels.csv")
    parser.add_argument("checkpoint", type=Path, help="a .pt file, from which training resumes if it exists")
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument(
        "-o", "--output", type=Path, default=EYE_NETWORK_PATH, help="default: the package's own"
    )
    args = parser.parse_args()
    configure_process(uses_video=False)
    examples = itertools.chain(read_rendered_examples(args.renders), read_fairface_examples(args.fairface))
    network = fit_eye_network(group_examples(examples), args.steps, args.checkpoint)
    with atomic_write(args.output) as path:
        path.write_bytes(export_eye_network(network))
