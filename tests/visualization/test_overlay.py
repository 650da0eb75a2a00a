from dataclasses import replace

import numpy as np
import pytest
from video_helpers import create_face_frames

from lipe import HeadPose, Tracker
from lipe.driver.records import Status
from lipe.face.landmarks import PUPILS
from lipe.geometry import normalize_vectors
from lipe.imaging.frame import Frame
from lipe.imaging.sampler import ArraySampler
from lipe.visualization.overlay import AMBER, BLUE, GREEN, RED, Overlay


@pytest.fixture(scope="module")
def tracked_frame(astronaut):
    sampler, tracker = ArraySampler(create_face_frames(astronaut)[0]), Tracker()
    return Frame(0, 0.0, sampler), tracker.estimate(sampler), tracker.get_camera(sampler.size)


def find_pixels(canvas, color):
    """Return the x and y of each pixel of `color`."""
    return np.argwhere(np.abs(canvas.astype(int) - color).max(axis=-1) < 25)[:, ::-1]


@pytest.mark.parametrize("direction", [(-1, 0), (1, 0), (0, -1), (0, 1)])
def test_gaze_rays_point_in_gaze_direction(tracked_frame, direction):
    frame, gaze, camera = tracked_frame
    vector = normalize_vectors(
        0.3 * np.array([*direction, 0]) - normalize_vectors(np.array(gaze.head.position))
    )
    canvas = Overlay().draw_frame(
        frame, replace(gaze, source="eyes", pitch=0, yaw=0, vector=tuple(vector)), camera
    )
    offset = find_pixels(canvas, GREEN).mean(axis=0) - gaze.landmarks[PUPILS].mean(axis=0)
    assert normalize_vectors(offset) @ direction > 0.95


def test_patches_persist_through_state_b_and_clear_without_face(tracked_frame):
    frame, gaze, camera = tracked_frame
    overlay, white = Overlay(), replace(gaze, patches=np.ones((4, 8, 8)))
    steps = white, replace(gaze, state="B", patches=None), None
    assert [(overlay.draw_frame(frame, step, camera)[-30:-5, 5:30] == 255).all() for step in steps] == [
        True,
        True,
        False,
    ]


def test_zone_and_alerts_are_drawn_without_image():
    def find_colors(status):
        canvas = Overlay().draw_frame(Frame(0, 0.0, None), None, None, status)
        return {color for color in (GREEN, AMBER, RED) if len(find_pixels(canvas, color))}

    assert find_colors(Status("road", True, False, ())) == {GREEN}
    assert find_colors(Status("unknown", False, False, ("not_working",))) == {AMBER, RED}


@pytest.mark.parametrize(
    ("size", "canvas"), [((1, 1), (240, 240)), ((3840, 2160), (1920, 1080)), ((641, 479), (642, 480))]
)
def test_canvas_size_is_even_bounded_and_constant(size, canvas):
    overlay = Overlay()
    for shape in size[::-1], (50, 900):
        sampler = ArraySampler(np.zeros(shape, np.uint8))
        assert overlay.draw_frame(Frame(0, 0.0, sampler), None, None).shape[1::-1] == canvas


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("eye_class", ["closed", "occluded"])
def test_hidden_eye_has_no_gaze_ray(tracked_frame, eye_class):
    frame, gaze, camera = tracked_frame
    canvas = Overlay().draw_frame(
        frame, replace(gaze, eye_classes=(eye_class, "open"), vector=(0, 0.6, -0.8)), camera
    )
    assert find_pixels(canvas, GREEN)[:, 0].min() > gaze.landmarks[PUPILS, 0].mean()


def test_frozen_gaze_draws_no_rays(tracked_frame):
    frame, gaze, camera = tracked_frame
    frozen = replace(gaze, source="head", head=HeadPose(np.nan, np.nan, np.nan, (np.nan,) * 3))
    assert [
        len(find_pixels(Overlay().draw_frame(frame, item, camera), BLUE)) > 0 for item in (gaze, frozen)
    ] == [
        True,
        False,
    ]
