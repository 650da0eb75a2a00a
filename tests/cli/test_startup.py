"""What a command loads. Each import costs start-up time and memory."""

import json
import os
import subprocess
import sys

import pytest
from scenarios import watch_road, write_table

PROGRAM = """
import json, os, sys
from lipe.__main__ import main

status = main()
print(json.dumps([status, os.environ["OPENBLAS_NUM_THREADS"], list(sys.modules)]))
"""


@pytest.mark.parametrize(
    ("command", "unused_modules"),
    [
        ("report", {"av", "cv2", "PIL", "tqdm", "multiprocessing"}),
        ("monitor", {"av", "tqdm", "multiprocessing"}),
    ],
)
def test_table_command_loads_no_unused_library(tmp_path, command, unused_modules):
    table = write_table(tmp_path / "gaze.csv", [watch_road(2)])
    environment = {name: value for name, value in os.environ.items() if name != "OPENBLAS_NUM_THREADS"}
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, command, table], cwd=tmp_path, env=environment
    )
    status, blas_thread_count, modules = json.loads(output)
    assert (status, blas_thread_count, unused_modules.intersection(modules)) == (0, "1", set())
