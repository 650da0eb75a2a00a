"""Review beside the video, in a real browser."""

import json

import numpy as np
import pytest
from scenarios import drive_attentively, look_at, watch_road, write_table
from video_helpers import run_cli, write_video

DURATION_S = 30
VIDEO_NAME = "videos/a #1 100% é?.webm"


@pytest.fixture
def review(page, tmp_path, monkeypatch):
    """The page of a drive with glances at 7.2 s and 17.2 s, and at the lap from 20 to 24 s."""
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "gaze.csv", [*drive_attentively(20), look_at("lap", 4), watch_road(6.01)], fps=10)
    for name in "videos", "pages":
        (tmp_path / name).mkdir()
    frames = [np.zeros((32, 32, 3), np.uint8)] * (10 * DURATION_S + 1)
    write_video(tmp_path / VIDEO_NAME, frames, "libvpx", times=[index / 10 for index in range(len(frames))])
    open_report(page, tmp_path)
    page.wait_for_function("() => video.readyState >= 2")
    return page


def open_report(page, directory, *options, video=VIDEO_NAME):
    assert run_cli("report", "gaze.csv", "-o", "pages/report.html", "--video", video, *options) == 0
    page.goto((directory / "pages/report.html").as_uri())


def press_keys(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def click_timeline(page, time_s, lane):
    x = 110 + (page.locator("#timeline").bounding_box()["width"] - 110) * time_s / DURATION_S
    page.click("#timeline", position={"x": x, "y": 22 * lane + 11})


def download_corrections(page, path):
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.suggested_filename == "gaze.corrections.csv"
    download.value.save_as(path)
    return path.read_text().splitlines()[1:]


def test_clicked_glance_plays_and_stops_on_its_last_frame(review):
    click_timeline(review, 7.5, lane=2)
    assert review.inner_text("#selection") == "rear mirror from 0:07.20 to 0:08.00 (0.80 s)"
    review.wait_for_function("() => video.paused && video.played.length && !video.seeking")
    assert review.evaluate("[video.played.start(0), video.currentTime]") == pytest.approx(
        [7.2, 7.95], abs=0.01
    )


@pytest.mark.parametrize("is_in_table", [False, True])
def test_clicked_alert_plays_its_cause(review, is_in_table):
    if is_in_table:
        review.click("#alerts button")
    else:
        click_timeline(review, 23, lane=0)
    assert review.inner_text("#selection").startswith("lap from 0:20.00")
    review.wait_for_function("() => video.played.length")
    assert review.evaluate("video.played.start(0)") == pytest.approx(19, abs=0.01)


def test_arrow_keys_step_through_glances(review):
    for keys, zone in [
        ("ArrowRight", "rear mirror"),
        ("ArrowRight", "road"),
        ("Shift+ArrowRight Shift+ArrowRight Shift+ArrowRight", "lap"),
        ("ArrowLeft ArrowLeft", "instruments"),
    ]:
        press_keys(review, keys)
        assert review.inner_text("#selection b") == zone


def test_downloaded_corrections_change_report_and_accumulate(review, tmp_path):
    press_keys(review, "ArrowRight 3 u Shift+ArrowRight Shift+ArrowRight 7 1")
    assert review.inner_text("#edits") == "1 correction, not downloaded"
    assert download_corrections(review, tmp_path / "first.csv") == ['20.000,24.000,"road"']
    open_report(review, tmp_path, "--corrections", "first.csv")
    metrics = json.loads((tmp_path / "pages/report.json").read_text())
    assert (metrics["alerts"], metrics["off_road"]["count"]) == ([], 2)

    review.wait_for_function("() => video.readyState >= 2")
    for time_s, key in (2, "i"), (3.5, "o"):
        review.evaluate("(time) => { video.currentTime = time; }", time_s)
        press_keys(review, key)
    review.click("#labels >> text=left mirror")
    rows = download_corrections(review, tmp_path / "second.csv")
    assert rows == ['2.000,3.500,"left_mirror"', '20.000,24.000,"road"']


def test_zone_name_survives_download_as_text(review, tmp_path):
    (tmp_path / "zones.toml").write_text("""[zones.'=a,"b"<i>']\nyaw_deg = [80, 90]\npitch_deg = [0, 9]""")
    open_report(review, tmp_path, "--zones", "zones.toml")
    press_keys(review, "ArrowRight 1")
    assert download_corrections(review, tmp_path / "fixes.csv") == ['7.200,8.000,"\'=a,""b""<i>"']
    open_report(review, tmp_path, "--zones", "zones.toml", "--corrections", "fixes.csv")
    assert '=a,"b"<i>\t1\t0.80 s' in review.inner_text("#zones")


def test_unplayable_video_shows_message(review, tmp_path):
    assert review.is_hidden("#video-error")
    (tmp_path / "broken.avi").write_bytes(bytes(1000))
    open_report(review, tmp_path, video="broken.avi")
    assert "cannot play" in review.wait_for_selector("#video-error").inner_text()
