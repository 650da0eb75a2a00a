from contextlib import closing
from importlib.resources import files
from itertools import takewhile

import pytest

from lipe import Monitor
from lipe.imaging.frame import Frame
from lipe.pipeline.monitoring import monitor_samples, monitor_session
from lipe.pipeline.session import TrackingSession
from lipe.sources.base import Source, SourceOptions
from lipe.sources.factory import open_source
from lipe.tables.gaze_reader import GazeTable


class FailingCamera(Source):
    """Plays the demo drive until `failure_s`, and then stalls for 12 s as `LiveSource` does."""

    is_live = True

    def __init__(self, failure_s):
        super().__init__("camera", SourceOptions(), print)
        self.failure_s = failure_s

    def read_frames(self):
        with closing(open_source(files("lipe") / "data/demo-drive.mp4", self.options, print)) as video:
            yield from takewhile(lambda frame: frame.time_s <= self.failure_s, video.read_frames())
        for index in range(110):
            yield Frame(1000 + index, self.failure_s + 1 + index / 10, None)


@pytest.mark.parametrize("failure_s", [14.1, 19.5], ids=["blink", "look at the lap"])
def test_camera_failure_raises_only_not_working_live_and_in_replay(failure_s, tmp_path):
    rows = []
    with TrackingSession(FailingCamera(failure_s), {}, print) as session:
        session.add_gaze_table(tmp_path / "gaze.csv")
        monitor_session(session, Monitor(), [rows.append], print)
    [(time_s, name, *_)] = rows
    assert name == "not_working"
    assert time_s - failure_s <= 10
    replayed_rows = []
    monitor_samples(GazeTable(tmp_path / "gaze.csv"), Monitor(), [replayed_rows.append])
    assert replayed_rows == [pytest.approx(row, abs=1e-5) for row in rows]
