"""Serve `peers.Peer` under the peers' interpreter: read a JSON line and raw frames, write a JSON line."""

import json
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from intel import IntelGaze
from mediapipe.python.solutions.face_mesh import FaceMesh


def serve_requests(mode: str, model_directory: str | None = None) -> None:
    cv2.setNumThreads(1)
    mesh = FaceMesh(static_image_mode=mode == "images", refine_landmarks=True)
    intel = IntelGaze(Path(model_directory)) if model_directory else None

    def process_frame(image, request):
        start_s = time.process_time()
        faces = mesh.process(image).multi_face_landmarks
        mesh_cpu_s = cpu_s = time.process_time() - start_s
        points = gaze = None
        if faces:
            points = np.array([(point.x, point.y) for point in faces[0].landmark]) * image.shape[1::-1]
            if intel:
                gaze = intel.estimate_gaze(image, points, request["intrinsics"], request["head_yaw"])
                cpu_s = time.process_time() - start_s
        return {"landmarks": points, "gaze": gaze, "cpu_s": cpu_s, "mesh_cpu_s": mesh_cpu_s}

    for line in sys.stdin.buffer:
        request = json.loads(line)
        pixels = np.frombuffer(sys.stdin.buffer.read(np.prod(request["shape"])), np.uint8)
        if request["reset"]:
            mesh.reset()
        results = [process_frame(image, request) for image in pixels.reshape(request["shape"])]
        print(json.dumps(results, default=np.ndarray.tolist), flush=True)


if __name__ == "__main__":
    serve_requests(*sys.argv[1:])
