import subprocess
import sys

import numpy as np

from lipe.lazy_logger import LazyLogger


def test_records_name_logger_and_caller(caplog):
    caplog.set_level("DEBUG", "lipe")
    logger = LazyLogger("lipe.example")
    logger.debug("value %d", 1)
    logger.warning("value %d", 2, extra={"parameter": "driver"})
    assert caplog.record_tuples == [("lipe.example", 10, "value 1"), ("lipe.example", 30, "value 2")]
    assert {record.pathname for record in caplog.records} == {__file__}
    assert caplog.records[1].parameter == "driver"


def test_tracking_imports_neither_logging_nor_msgspec(astronaut, tmp_path):
    np.save(tmp_path / "face.npy", astronaut)
    program = """
import sys, numpy, lipe
assert lipe.Tracker().update(numpy.load(sys.argv[1]), 0)
print({"logging", "msgspec"} & sys.modules.keys())
"""
    assert (
        subprocess.check_output([sys.executable, "-c", program, tmp_path / "face.npy"], text=True)
        == "set()\n"
    )
