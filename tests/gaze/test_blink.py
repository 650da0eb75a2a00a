import pytest

from lipe.gaze.blink import BlinkDetector


@pytest.mark.parametrize(
    ("apertures", "expected"),
    [
        ([15, 15, 12, 8, 3, 7, 11, 14, 15], "..#####.."),
        ([15, 13, 10, 5, 8, 11, 14, 15], ".#####.."),
        ([15, 15, 12, 10, 10, 10, 10], "..##..."),
        ([15, 4, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3], ".#########.."),
        ([15, 14, 13, 12, 11, 10, 9.5, 15], "........"),
    ],
    ids=["blink", "slow blink", "downward glance", "lap glance", "gradual closure"],
)
def test_is_blinking_only_while_aperture_matches_blink(apertures, expected):
    detector, actual = BlinkDetector(), ""
    for index, aperture in enumerate(apertures):
        detector.update(aperture, aperture / 15, index / 30)
        actual += ".#"[detector.is_blinking]
    assert actual == expected


def test_eyelids_that_follow_downward_glance_end_blink_after_onset():
    detector, actual = BlinkDetector(), ""
    for index, aperture in enumerate([15, 6, 4, 4, 4]):
        detector.update(aperture, 0.9, index / 30)
        actual += ".#"[detector.is_blinking]
    assert actual == ".##.."


@pytest.mark.parametrize(("openness", "expected"), [(0.9, "..."), (0.3, ".##")], ids=["glance", "blink"])
def test_at_10_fps_only_low_openness_starts_blink(openness, expected):
    detector, actual = BlinkDetector(), ""
    for index, aperture in enumerate([15, 6, 4]):
        detector.update(aperture, openness, index / 10)
        actual += ".#"[detector.is_blinking]
    assert actual == expected
