"""Compare the tracker's landmarks with those of `mediapipe` 0.10.21 on real images.

    python benchmarks/agreement.py --data DIRECTORY --peer-python PYTHON [--every N]

Without the peers' interpreter, only the tracker's detections are counted.
"""

import contextlib
import math
from pathlib import Path

import numpy as np
from arguments import add_path_options, create_parser
from markdown_table import print_table
from peers import Peer

import lipe
from lipe.face.landmarks import IRISES, PUPILS
from lipe.imaging.image_files import read_image

DIRECTORY_NAMES = ("london", "closeup", "bioid", "columbia")
HEADER = ["Set", "Images", "Faces, LIPE"]
PEER_HEADER = ["Faces, `mediapipe`", "Mean distance", "At the irises", "Median image"]


def compare_landmarks(paths: list[Path], tracker: lipe.Tracker, peer: Peer | None) -> list[object]:
    """Return a row's cells. Distances cover the faces that both detect, relative to the pupil distance."""
    face_count = peer_face_count = 0
    distances = []
    for image in map(read_image, paths):
        gaze = tracker.estimate(image)
        reference = peer.process_frames([image])[0].landmarks if peer else None
        face_count += gaze is not None
        peer_face_count += reference is not None
        if gaze is not None and reference is not None:
            distances.append(
                np.linalg.norm(gaze.landmarks - reference, axis=1) / math.dist(*reference[PUPILS])
            )
    if not peer:
        return [len(paths), face_count]
    distances = np.array(distances)
    metrics = distances.mean(), distances[:, np.r_[IRISES]].mean(), np.median(distances.mean(axis=1))
    return [len(paths), face_count, peer_face_count, *(f"{metric:.2%}" for metric in metrics)]


def main() -> None:
    parser = create_parser(__doc__, "--data")
    add_path_options(parser, "--peer-python")
    parser.add_argument("--every", type=int, default=1, help="use every Nth image of each set")
    args = parser.parse_args()
    peer_context = Peer(args.peer_python) if args.peer_python else contextlib.nullcontext()
    with lipe.Tracker() as tracker, peer_context as peer:
        rows = [
            [name, *compare_landmarks(paths, tracker, peer)]
            for name in DIRECTORY_NAMES
            if (paths := sorted((args.data / name).rglob("*.jpg"))[:: args.every])
        ]
    print_table(HEADER + PEER_HEADER if args.peer_python else HEADER, rows)


if __name__ == "__main__":
    main()
