import io

import av
import cv2
import numpy as np
import pytest
from face_images import frame_with

from lipe import Monitor, Tracker
from lipe.face.rotated_rect import RotatedRect
from lipe.gaze.freeze_detector import FreezeDetector
from lipe.imaging.sampler import ArraySampler

FPS = 10
FACE_ROI = RotatedRect(128, 120, 110, 110)


def create_live_frames(astronaut, duration_s, amplitude_px, noise_std=1.0):
    """Return frames of a person who breathes with a period of 4 s."""
    rng, portrait = np.random.default_rng(0), frame_with(astronaut, (128, 100, 1.1), size=(256, 256))[..., 1]
    frames = []
    for index in range(duration_s * FPS):
        shift = np.array([[1, 0, 0], [0, 1, amplitude_px * np.sin(index / FPS * np.pi / 2)]])
        shifted = cv2.warpAffine(portrait, shift, (256, 256), borderMode=cv2.BORDER_REPLICATE)
        frames.append(np.clip(shifted + rng.normal(0, noise_std, shifted.shape), 0, 255).astype(np.uint8))
    return frames


def compress_frames(frames, crf, keyframe_interval):
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="matroska") as container:
        options = {"crf": str(crf), "g": str(keyframe_interval), "threads": "1"}
        stream = container.add_stream("libx264", rate=FPS, options=options, width=256, height=256)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
        container.mux(stream.encode())
    with av.open(io.BytesIO(buffer.getvalue())) as container:
        return [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]


def detect_freezes(frames, fps=FPS):
    detector, flags = FreezeDetector(), []
    for index, frame in enumerate(frames):
        detector.update(ArraySampler(frame), FACE_ROI, index / fps)
        flags.append(detector.is_frozen)
    return flags


@pytest.mark.parametrize(("crf", "keyframe_interval"), [(18, 250), (23, 10), (30, 20)])
def test_compressed_freeze_is_detected_and_ends_with_motion(astronaut, crf, keyframe_interval):
    live = create_live_frames(astronaut, 2, amplitude_px=3)
    flags = detect_freezes(compress_frames(live + [live[-1]] * 80 + live, crf, keyframe_interval))
    # The image repeats from frame 20 to 99. The encoder refines it for up to 1.5 s, which delays the detection.
    assert not any(flags[:38]) and all(flags[50:100]) and not any(flags[105:])


@pytest.mark.parametrize(("amplitude_px", "crf"), [(0, 23), (0.3, 28), (0.3, 35)])
def test_stationary_person_on_compressed_stream_is_not_frozen(astronaut, amplitude_px, crf):
    assert not any(detect_freezes(compress_frames(create_live_frames(astronaut, 12, amplitude_px), crf, 250)))


def test_duplicates_from_frame_rate_conversion_are_not_frozen(astronaut):
    frames_at_5_fps = create_live_frames(astronaut, 6, amplitude_px=0)[::2]
    assert not any(detect_freezes([frame for frame in frames_at_5_fps for _ in range(12)], fps=60))


def test_clock_overlay_does_not_hide_freeze(astronaut):
    frame = create_live_frames(astronaut, 1, amplitude_px=0)[0]
    frames = [
        cv2.putText(frame.copy(), f"12:00:0{index // FPS}", (4, 14), 0, 0.4, 255) for index in range(80)
    ]
    assert all(detect_freezes(frames)[25:])


def test_repeated_image_gives_gaze_for_two_seconds_then_only_not_working(astronaut):
    tracker, monitor = Tracker(), Monitor()
    gazes = [tracker.update(astronaut, index / FPS) for index in range(30 * FPS)]
    events = [event for index, gaze in enumerate(gazes) for event in monitor.update(index / FPS, gaze)]
    assert all(gaze.source == "eyes" and not gaze.is_frozen for gaze in gazes[:21])
    assert all(gaze.source == "head" and gaze.is_frozen for gaze in gazes[21:])
    assert np.isnan([*gazes[-1].vector, *gazes[-1].openness, gazes[-1].mouth_openness]).all()
    assert [event.name for event in events] == ["not_working"]
    assert events[0].time_s < 10.2
