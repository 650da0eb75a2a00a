"""The baselines: `mediapipe`'s Face Mesh, and Intel's gaze pipeline on its landmarks.

They require NumPy 1, so they run in a child process with its own environment (see `benchmarks/README.md`).
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from lipe import Camera
from lipe.geometry import Array

INTEL_OPTIONS = "--peer-python", "--peer-models"


class PeerResult(NamedTuple):
    landmarks: Array | None
    """(478, 2) in pixels, or None without a face."""
    gaze: Array | None
    """Intel's unit vector in the camera frame."""
    cpu_s: float
    """The CPU time of all the peer's threads, excluding the transfer of the frame."""
    mesh_cpu_s: float
    """The part of `cpu_s` that Face Mesh takes."""


class Peer:
    """Face Mesh, followed by Intel's networks if `model_directory` is given. `stream` enables tracking."""

    def __init__(self, python: Path, model_directory: Path | None = None, stream: bool = False) -> None:
        command = [python, Path(__file__).with_name("serve.py"), "stream" if stream else "images"]
        if model_directory:
            command.append(model_directory)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
        )

    def process_frames(
        self,
        frames: Sequence[Array],
        camera: Camera | None = None,
        head_yaw: float | None = None,
        reset: bool = False,
    ) -> list[PeerResult]:
        """Process RGB or grayscale `frames` of one size.

        Args:
            head_yaw: The true head yaw in radians, positive to the image's left, for a face cropped to its eyes.
            reset: Whether the first frame starts a new stream.
        """
        pixels = np.ascontiguousarray(frames)
        if pixels.ndim == 3:
            pixels = pixels[..., None].repeat(3, axis=3)
        camera = camera or Camera.from_default_fov(*pixels.shape[2:0:-1])
        intrinsics = camera.fx, camera.fy, camera.cx, camera.cy
        request = {"shape": pixels.shape, "intrinsics": intrinsics, "head_yaw": head_yaw, "reset": reset}
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.writelines([json.dumps(request).encode(), b"\n", pixels.data])
            self._process.stdin.flush()
        if not (line := self._process.stdout.readline()):
            self._log.seek(0)
            raise SystemExit(f"the peer process exited:\n{self._log.read()[-2000:].decode(errors='replace')}")
        return [
            PeerResult(
                **result | {key: np.array(result[key]) for key in ("landmarks", "gaze") if result[key]}
            )
            for result in json.loads(line)
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()
        self._log.close()


def open_intel_peer(
    args: argparse.Namespace, stream: bool = False
) -> contextlib.AbstractContextManager[Peer | None]:
    """Start Intel's pipeline. The context gives None unless `args` has both of `INTEL_OPTIONS`."""
    if args.peer_python and args.peer_models:
        return Peer(args.peer_python, args.peer_models, stream)
    print(f"Intel's pipeline is omitted: it requires {' and '.join(INTEL_OPTIONS)}.", file=sys.stderr)
    return contextlib.nullcontext()
