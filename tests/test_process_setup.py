import subprocess
import sys

import pytest

PROGRAM = """
import sys, cv2
from lipe.process_setup import configure_process
configure_process(3, uses_video={})
print(cv2.getNumThreads(), "av" in sys.modules)
"""


@pytest.mark.parametrize("uses_video", [False, True])
def test_configure_process_sets_thread_count_and_loads_ffmpeg_only_for_video(uses_video):
    output = subprocess.check_output([sys.executable, "-c", PROGRAM.format(uses_video)], text=True)
    assert output.split() == ["3", str(uses_video)]
