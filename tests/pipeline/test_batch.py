import json
import logging
from pathlib import Path

import numpy as np
from video_helpers import write_video

from lipe import Tracker
from lipe.gaze.model import BUNDLED_MODELS
from lipe.pipeline.batch import Job, create_settings, run_job
from lipe.pipeline.receipts import SUMMARY_COLUMNS, VideoIdentity, read_receipt, write_receipt
from lipe.sources.base import SourceOptions


def get_fingerprint(source=None, **tracker):
    return create_settings(source or SourceOptions(), tracker).fingerprint


def test_fingerprint_ignores_explicit_defaults_and_threads():
    assert (
        get_fingerprint(SourceOptions(thread_count=2), period=3, model="default", threads=2)
        == get_fingerprint()
    )


def test_fingerprint_depends_on_options_and_shipped_weights(monkeypatch):
    fingerprints = {get_fingerprint(), get_fingerprint(period=2), get_fingerprint(SourceOptions(mirror=True))}
    monkeypatch.setitem(BUNDLED_MODELS, "default", BUNDLED_MODELS["open"])
    assert len(fingerprints | {get_fingerprint()}) == 4


def test_receipt_of_first_release_is_read_and_round_trips(tmp_path):
    row = ["a.mp4", "damaged", "a.mp4.csv", 36, 3.5, 0.97, 0.77, -0.2, None, "1 corrupt frame"]
    path = tmp_path / ".a.mp4.csv.done"
    path.write_text(json.dumps([[80389, 1700, "a453"], 4926, row]))
    receipt = read_receipt(path)
    assert (receipt.video, receipt.table_size) == (VideoIdentity(80389, 1700, None), 4926)
    assert receipt.result.encode_row() == row
    write_receipt(path, receipt)
    assert json.loads(path.read_text())["summary"] == dict(zip(SUMMARY_COLUMNS, row, strict=True))
    assert read_receipt(path) == receipt


def test_logged_warning_is_stored_once_in_notes(tmp_path, monkeypatch):
    monkeypatch.setattr(
        Tracker, "update", lambda *_: logging.getLogger("lipe.face").warning("two %s", "faces")
    )
    write_video(tmp_path / "a.mkv", [np.zeros((48, 64, 3), np.uint8)] * 3)
    result = run_job(Job(tmp_path, tmp_path, Path("a.mkv"), create_settings(SourceOptions(), {})))
    assert (result.status, result.notes) == ("done", "two faces")
