import dataclasses
import json
import math
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from face_images import PUPILS, frame_with

from lipe import Camera, LipeError, Tracker
from lipe.face.eye_state import EyeState
from lipe.gaze import tracker as tracker_module
from lipe.gaze.keyframes import Keyframe
from lipe.gaze.model import BUNDLED_MODELS, Model, read_model
from lipe.geometry import angle_between, rotation_from_angles, vector_from_angles
from lipe.inference.runtime import Runtime

METADATA = {"format": 2, "form": {}, "people": []}


@pytest.fixture(scope="module")
def frame(astronaut):
    return frame_with(astronaut, (320, 240, 2))


@pytest.fixture(scope="module")
def frames(astronaut):
    """Six framings. Tests compare their mean, because landmark noise is a few degrees in a single image."""
    return [frame_with(astronaut, (290 + 12 * n, 240, 1.6 + 0.13 * n)) for n in range(6)]


def get_mean_angle_deg(a, b):
    return math.degrees(np.mean(angle_between(a, b)))


def estimate_all(frames, camera=None):
    tracker = Tracker(camera)
    return [tracker.estimate(frame) for frame in frames]


def stack_vectors(gazes):
    return np.array([gaze.vector for gaze in gazes])


def write_modified_model(path, member, content):
    with zipfile.ZipFile(BUNDLED_MODELS["open"]) as original, zipfile.ZipFile(path, "w") as modified:
        for name in original.namelist():
            modified.writestr(name, content if name == member else original.read(name))
    return path


def track_states(tracker, frame, times):
    return "".join(tracker.update(frame, time_s).state for time_s in times)


@pytest.mark.parametrize("model", BUNDLED_MODELS)
def test_estimate_of_frontal_portrait_is_near_camera_axis(frame, model):
    gaze = Tracker(model=model).estimate(frame)
    assert (gaze.source, gaze.state) == ("eyes", "A")
    assert get_mean_angle_deg(gaze.vector, (0, 0, -1)) < 10
    assert gaze.vector == pytest.approx(vector_from_angles(gaze.pitch, gaze.yaw))
    assert min(gaze.openness) > 0.6 and 0.5 < math.degrees(gaze.error) < 12


def test_flipped_image_gives_flipped_gaze(frame):
    original, flipped = Tracker().estimate(frame), Tracker().estimate(frame[:, ::-1])
    assert get_mean_angle_deg(np.multiply(flipped.vector, (-1, 1, 1)), original.vector) < 3


def test_blur_increases_expected_error(frames):
    blurred = estimate_all(cv2.GaussianBlur(frame, (0, 0), 3) for frame in frames)
    assert np.nanmean([gaze.error for gaze in blurred]) > 1.1 * np.mean(
        [gaze.error for gaze in estimate_all(frames)]
    )


@pytest.mark.parametrize("rotation_deg", [(0, 0, 30), (0, 20, 0), (-12, -18, -20)])
def test_camera_rotation_rotates_gaze_and_head(frames, rotation_deg):
    rotation, intrinsics = (
        rotation_from_angles(*np.radians(rotation_deg)),
        Camera.from_default_fov(640, 480).matrix,
    )
    rotated = estimate_all(
        cv2.warpPerspective(frame, intrinsics @ rotation @ np.linalg.inv(intrinsics), (640, 480))
        for frame in frames
    )
    original = estimate_all(frames)
    assert get_mean_angle_deg(stack_vectors(rotated), stack_vectors(original) @ rotation.T) < 3
    x_axes = [np.array([gaze.head.rotation[:, 0] for gaze in gazes]) for gazes in (rotated, original)]
    assert get_mean_angle_deg(x_axes[0], x_axes[1] @ rotation.T) < 3


def test_inverted_face_gives_inverted_gaze(frames):
    inverted = estimate_all(frame[::-1, ::-1] for frame in frames)
    assert get_mean_angle_deg(stack_vectors(inverted) * (-1, -1, 1), stack_vectors(estimate_all(frames))) < 3
    assert abs(Tracker().update(frames[0][::-1, ::-1], 0).head.roll) > 2.8


def test_fisheye_distortion_is_corrected(frames):
    fisheye, rotation = (
        Camera(500, 500, 479.5, 269.5, (0.03, 0, 0, 0), fisheye=True),
        rotation_from_angles(0.1, 0.65),
    )
    pixels = np.indices((960, 540), np.float32).T.reshape(-1, 2)
    source = Camera.from_default_fov(640, 480).project(
        np.c_[fisheye.unproject(pixels), np.ones(len(pixels))] @ rotation
    )
    source = source.reshape(540, 960, 2).astype(np.float32)
    images = [cv2.remap(frame, source, None, cv2.INTER_CUBIC) for frame in frames]
    expected = stack_vectors(estimate_all(frames)) @ rotation.T
    assert get_mean_angle_deg(stack_vectors(estimate_all(images, fisheye)), expected) < 3
    assert (
        get_mean_angle_deg(stack_vectors(estimate_all(images, Camera(500, 500, 479.5, 269.5))), expected) > 3
    )


@pytest.mark.parametrize("full_mesh", [False, True])
@pytest.mark.parametrize(("period", "expected"), [(1, "AAAAAAA"), (3, "ABBABBA"), (np.int64(6), "ABBBBBA")])
def test_state_a_runs_every_period(frame, period, expected, full_mesh):
    tracker = Tracker(period=period, full_mesh=full_mesh)
    track_states(
        tracker, frame, np.arange(10) / 30
    )  # The first fits move the landmarks, which forces keyframes.
    assert track_states(tracker, frame, 1 + np.arange(7) / 30) == expected


def test_state_a_runs_after_time_gap_and_reset(frame):
    tracker = Tracker()
    assert track_states(tracker, frame, [0, 0.03, 1, 1.03]) == "ABAB"
    tracker.reset()
    assert track_states(tracker, frame, [0, 0.03]) == "AB"


def test_state_b_does_not_sample_patches(frame, monkeypatch):
    tracker = Tracker()
    first = tracker.update(frame, 0)
    for owner, name in [(tracker_module, "crop_eyes"), (Model, "predict_fine")]:
        monkeypatch.setattr(owner, name, lambda *_: pytest.fail("State B sampled the eyes"))
    second = tracker.update(frame, 0.03)
    assert (second.state, second.patches) == ("B", None)
    assert get_mean_angle_deg(first.vector, second.vector) < 0.5


def test_blend_weight_increases_with_change_and_age():
    keyframe = Keyframe(
        0, fine=(0.1, 0.2), coarse=(0, 0), eyelid_apertures=[0.1, 0.1], error=0.1, is_gaze_valid=True
    )

    def get_weight(change, time_s):
        return (keyframe.blend_gaze((0, change), time_s)[1] - 0.2) / change

    assert keyframe.blend_gaze((0, 0), 0.03) == (0.1, 0.2)
    assert 0 < get_weight(0.005, 0.03) < get_weight(0.005, 0.2) < get_weight(0.2, 0.03) < 1


@pytest.mark.parametrize("color", [(0, 0, 0), (205, 170, 150)], ids=["dark glasses", "skin"])
def test_occluded_eyes_give_no_gaze(astronaut, color):
    image = astronaut.copy()
    for pupil in PUPILS.astype(int).tolist():
        cv2.ellipse(image, pupil, (16, 10), 0, 0, 360, color, cv2.FILLED)
    gaze = Tracker().estimate(frame_with(image, (320, 240, 2)))
    assert gaze.source == "head"
    assert np.isnan([gaze.pitch, gaze.yaw, gaze.error, *gaze.vector]).all()
    assert abs(gaze.head.yaw) < 0.3


def test_faint_eyes_under_glare_give_no_gaze(astronaut):
    glare = astronaut.copy()
    for pupil in PUPILS.astype(int).tolist():
        cv2.ellipse(glare, pupil, (17, 12), 0, 0, 360, (255,) * 3, cv2.FILLED)
    gaze = Tracker().estimate(frame_with(cv2.addWeighted(glare, 0.9, astronaut, 0.1, 0), (320, 240, 2)))
    assert (gaze.source, gaze.eye_classes) == ("head", ("occluded", "occluded"))


def test_fingertip_over_pupil_occludes_that_eye(astronaut):
    image, (x, y) = astronaut.copy(), PUPILS[0].astype(int).tolist()
    cv2.line(image, (x - 1, y + 1), (x - 12, y + 50), (215, 175, 155), 12, cv2.LINE_AA)
    assert Tracker().estimate(frame_with(image, (320, 240, 2))).eye_classes == ("occluded", "open")


def test_dark_lens_gives_gaze_only_while_eyes_show_through(astronaut, frame):
    tinted, dark = astronaut.copy(), astronaut.copy()
    tinted[89:116, 185:266] //= 3
    dark[89:116, 185:266] //= 40
    gaze = Tracker().estimate(frame_with(tinted, (320, 240, 2)))
    assert get_mean_angle_deg(gaze.vector, Tracker().estimate(frame).vector) < 6
    assert Tracker().estimate(frame_with(dark, (320, 240, 2))).source == "head"
    assert Tracker().estimate(frame_with(astronaut // 4, (320, 240, 2))).source == "eyes"


def test_estimate_does_not_change_stream_state(astronaut, frame):
    original, interleaved = Tracker(), Tracker()
    for index in range(4):
        interleaved.estimate(astronaut[:, ::-1])
        assert interleaved.update(frame, index / 30) == original.update(frame, index / 30)


def test_result_is_immutable_and_independent_of_input_buffer(frame):
    buffer, tracker, reference = frame.copy(), Tracker(), Tracker()
    gaze = tracker.update(buffer, 0)
    buffer[:] = 0
    assert (gaze, tracker.update(frame, 0.03)) == (reference.update(frame, 0), reference.update(frame, 0.03))
    with pytest.raises(dataclasses.FrozenInstanceError):
        gaze.pitch = 0
    assert not gaze.landmarks.flags.writeable and not gaze.patches.flags.writeable


def test_update_accepts_grayscale_and_size_change(frame):
    tracker = Tracker()
    gray = tracker.update(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), 0)
    assert get_mean_angle_deg(tracker.update(cv2.resize(frame, (1280, 960)), 0.03).vector, gray.vector) < 3


@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 3), (1, 3000), (480, 640, 3)])
def test_frame_without_face_gives_none(shape):
    tracker, blank = Tracker(), np.zeros(shape, np.uint8)
    assert [tracker.estimate(blank), *(tracker.update(blank, time_s) for time_s in range(3))] == [None] * 4


@pytest.mark.parametrize(
    ("change", "time_s", "cause"),
    [
        (lambda frame: frame.astype(np.float32), 2, "uint8"),
        (lambda frame: frame[..., :2], 2, "shape"),
        (lambda frame: frame[:0], 2, "shape"),
        (lambda frame: frame[None], 2, "shape"),
        (lambda frame: None, 2, "NumPy array"),
        (lambda frame: np.zeros((2, 20_000), np.uint8), 2, "limit"),
        (np.copy, math.nan, "finite"),
        (np.copy, "2", "finite"),
        (np.copy, 1, "increase"),
        (np.copy, 0.5, "increase"),
    ],
)
def test_invalid_input_error_names_cause_and_preserves_state(frame, change, time_s, cause):
    tracker = Tracker()
    tracker.update(frame, 1)
    with pytest.raises(LipeError, match=cause):
        tracker.update(change(frame), time_s)
    assert tracker.update(frame, 1.03).state == "B"


@pytest.mark.parametrize(
    "option",
    [
        {"period": 0},
        {"filter": "kalman"},
        {"driver": "middle"},
        {"model": "absent.lipe"},
        {"camera": (1, 1, 1, 1)},
    ],
)
def test_invalid_option_error_names_option(option):
    with pytest.raises(LipeError, match=next(iter(option))):
        Tracker(**option)


@pytest.mark.parametrize(
    ("member", "content", "cause"),
    [
        ("model.json", '{"format": 99}', "format is 99"),
        ("model.json", "[]", "Expected `object`"),
        ("model.json", '{"format": 1, "form": {}}', "missing required field `people`"),
        ("model.json", json.dumps(METADATA | {"error_weights": {"yaw": 1}}), "unknown key 'yaw'"),
        ("model.json", json.dumps(METADATA | {"error_weights": {"head_yaw": -1}}), "negative"),
        ("model.json", json.dumps(METADATA | {"profile_weights": {"c0ee5f0d": 2}}), "from 0 to 1"),
        ("model.json", json.dumps(METADATA | {"patch_windows": [[4, 8], [9, 9]]}), r"got \(4, 8\)"),
        ("fine.tflite", "x" * 20, "not a valid Flatbuffer"),
    ],
)
def test_corrupt_or_newer_model_error_names_file_and_cause(tmp_path, member, content, cause):
    with pytest.raises(LipeError, match=rf"bad\.lipe.*{cause}"):
        Tracker(model=write_modified_model(tmp_path / "bad.lipe", member, content))


def test_error_weights_in_model_metadata_scale_expected_error(frame, tmp_path):
    metadata = read_model("open")[0]
    stored = metadata["error_weights"]
    weights = {name: weight if name == "flip_mean" else 2 * weight for name, weight in stored.items()}
    path = write_modified_model(
        tmp_path / "m.lipe", "model.json", json.dumps(metadata | {"error_weights": weights})
    )
    doubled, default = Tracker(model=path), Tracker(model="open")
    assert doubled.update(frame, 0).error == pytest.approx(2 * default.update(frame, 0).error)
    assert doubled.estimate(frame).error == pytest.approx(2 * default.estimate(frame).error)


def test_debug_log_gives_cause_of_forced_keyframe_and_track_loss(astronaut, frame, caplog):
    caplog.set_level("DEBUG", "lipe")
    keyframe, eyes = Keyframe(0, (0, 0), (0, 0), [0.1, 0.1], 0.1, True), EyeState(("open", "open"), (1, 1))
    assert keyframe.is_stale((0, 0.11), [0.1, 0.1], eyes) and "coarse gaze changed" in caplog.text
    assert keyframe.is_stale((0, 0), [0.05, 0.1], eyes) and "eyelids moved" in caplog.text
    tracker = Tracker()
    assert tracker.update(frame, 0) and not tracker.update(frame_with(astronaut), 0.1)
    assert "track lost" in caplog.text


def test_closed_tracker_raises_error(frame):
    with Tracker() as tracker:
        assert tracker.update(frame, 0)
    with pytest.raises(LipeError, match="closed"):
        tracker.update(frame, 1)


def test_concurrent_trackers_match_sequential_results(astronaut):
    def track_face(x):
        tracker = Tracker()
        return [tracker.update(frame_with(astronaut, (x + 2 * step, 240, 2)), step / 30) for step in range(8)]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(track_face, (200, 300, 400))) == list(map(track_face, (200, 300, 400)))


def test_tracking_writes_no_stderr_and_imports_no_heavy_module(frame, tmp_path):
    np.save(tmp_path / "frame.npy", frame)
    code = "import sys, numpy, lipe; assert lipe.Tracker().update(numpy.load('frame.npy'), 0); print(*sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert process.stderr == ""
    assert not {"torch", "mediapipe", "av", "scipy"} & set(process.stdout.split())


@pytest.mark.parametrize("top", [102, 106, 110])
def test_eyes_above_frame_give_no_gaze(astronaut, top):
    tracker = Tracker()
    # The face leaves the frame gradually, so that the mesh keeps tracking it.
    for index, row in enumerate(range(top - 60, top + 1, 4)):
        gaze = tracker.update(astronaut[row : row + 256, 100:356], index / 30)
    assert gaze.source == "head" and np.isnan(gaze.openness).all()


def test_eye_beside_frame_is_nan_and_other_eye_gives_gaze(astronaut):
    tracker = Tracker()
    for index, column in enumerate(range(146, 207, 4)):
        gaze = tracker.update(astronaut[:256, column : column + 256], index / 30)
    assert gaze.source == "eyes" and math.isnan(gaze.openness[0]) and gaze.openness[1] > 0.5


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_bundled_model_equals_its_validated_file(name):
    by_name, by_path = (Model(model, Runtime()) for model in (name, BUNDLED_MODELS[name]))
    for field in ("fingerprint", "error_weights", "profile_weights", "patch_windows"):
        assert getattr(by_name, field) == getattr(by_path, field)
