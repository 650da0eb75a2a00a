import tracemalloc
from contextlib import closing
from datetime import UTC, datetime, timedelta

import av
import numpy as np
import pytest

from lipe import Event
from lipe.imaging.frame import Frame
from lipe.imaging.sampler import ArraySampler
from lipe.pipeline.alerting import clip_files
from lipe.pipeline.alerting.clip_files import ClipFile, remove_old_clips
from lipe.pipeline.alerting.clips import ClipRecorder

FPS = 25


def record_clips(directory, duration_s, alerts, on_warning=pytest.fail, shape=(48, 64), max_bytes=10**9):
    """Record frames whose gray level is 4 * time_s. `alerts` maps names to a start and an end."""
    names = []
    with closing(ClipRecorder(directory, max_bytes, False, on_warning)) as recorder:
        for index in range(duration_s * FPS):
            time_s = index / FPS
            for name in (name for name, (start_s, _) in alerts.items() if start_s == time_s):
                time_utc = datetime(2027, 1, 7, tzinfo=UTC) + timedelta(seconds=time_s)
                names.append(recorder.start_clip(Event(time_s, name, "lap", None), time_utc))
            image = ArraySampler(np.full((*shape, 3), round(4 * time_s), np.uint8))
            active = [name for name, (start_s, end_s) in alerts.items() if start_s <= time_s < end_s]
            recorder.add_frame(Frame(index, time_s, image), active)
    return names


def read_source_range(path):
    """Return the source times of the first and last image, and the clip's duration."""
    with av.open(path) as container:
        frames = list(container.decode())
    first_s, last_s = (frame.to_ndarray(format="rgb24").mean() / 4 for frame in (frames[0], frames[-1]))
    return first_s, last_s, frames[-1].time - frames[0].time


def test_clip_spans_five_seconds_before_start_to_three_after_end(tmp_path):
    [name] = record_clips(tmp_path, 30, {"microsleep": (10, 12)})
    assert name == "clips/20270107T000010.000Z-microsleep.mp4"
    assert read_source_range(tmp_path / name) == pytest.approx((5, 15, 10), abs=0.6)


def test_overlapping_alerts_share_one_clip(tmp_path):
    first, second = record_clips(tmp_path, 30, {"microsleep": (10, 14), "sleep": (12, 16)})
    assert first == second
    assert read_source_range(tmp_path / first) == pytest.approx((5, 19, 14), abs=0.6)


def test_clip_of_persistent_alert_ends_after_twenty_seconds(tmp_path):
    [name] = record_clips(tmp_path, 50, {"not_working": (10, 50)})
    assert read_source_range(tmp_path / name) == pytest.approx((5, 30, 25), abs=0.6)


def test_recorder_without_alerts_stores_nothing_and_bounds_memory(tmp_path):
    tracemalloc.start()
    try:
        record_clips(tmp_path, 20, {}, shape=(720, 1280))
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()
    assert not list(tmp_path.iterdir())


def test_low_disk_space_skips_clip_with_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(clip_files, "MIN_FREE_BYTES", 10**18)
    warnings = []
    record_clips(tmp_path, 10, {"microsleep": (2, 3)}, warnings.append)
    assert [warning.partition(": less than")[0] for warning in warnings] == ["cannot write a clip"]
    assert not list(tmp_path.glob("clips/*"))


def test_unclosed_clip_is_playable_and_lacks_less_than_one_second(tmp_path):
    clip = ClipFile(tmp_path / "a.mp4", (64, 48), 10)
    for index in range(30):
        clip.append_image(np.full((72, 64), 128, np.uint8), index / 10)
        if index >= 9:
            with av.open(clip.path) as container:
                assert index - 9 < len(list(container.decode())) <= index + 1


def test_recorder_removes_old_clips_above_size_limit(tmp_path):
    names = record_clips(tmp_path, 30, {"microsleep": (5, 6), "sleep": (20, 21)}, max_bytes=1)
    assert list(tmp_path.glob("clips/*")) == [tmp_path / names[1]]


def test_remove_old_clips_removes_oldest_first_and_no_other_file(tmp_path):
    names = [f"2027010{day}T000000.000Z-sleep.mp4" for day in (1, 2, 3)] + ["holiday.mp4", "2027-01-01.jsonl"]
    for name in names:
        (tmp_path / name).write_bytes(bytes(100))
    remove_old_clips(tmp_path, 200)
    assert {path.name for path in tmp_path.iterdir()} == set(names[1:])
