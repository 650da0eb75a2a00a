import subprocess
import sys
import weakref

import numpy as np
import pytest

from lipe import LipeError
from lipe.face.landmarks import GRAPH_DIRECTORY
from lipe.inference import runtime
from lipe.inference.runtime import Runtime

TRUNK = GRAPH_DIRECTORY / "trunk.tflite"
PIXELS = np.random.default_rng(0).integers(0, 256, (192, 192, 3), np.uint8)


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


@pytest.fixture
def resident_networks(monkeypatch):
    """The set of networks in memory."""
    networks = weakref.WeakSet()

    class RecordedNetwork(runtime.CpuNetwork):
        def __init__(self, *args):
            super().__init__(*args)
            networks.add(self)

    monkeypatch.setattr(runtime, "CpuNetwork", RecordedNetwork)
    return networks


@pytest.mark.parametrize("options", [{"device": "tpu"}, {"threads": 0}, {"threads": 1.5}])
def test_invalid_option_error_names_option(options):
    with pytest.raises(LipeError, match=next(iter(options))):
        Runtime(**options)


def test_output_is_equal_for_path_bytes_and_thread_count():
    expected, *_ = Runtime().load(TRUNK)(PIXELS)
    actual, *_ = Runtime(threads=2).load(TRUNK.read_bytes())(PIXELS)
    assert expected.std() > 0
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("name", ["José 驾驶.tflite", "caf\udce9.tflite"])
def test_graph_loads_from_non_ascii_path(tmp_path, name):
    actual, *_ = Runtime().load(TRUNK.copy(tmp_path / name))(PIXELS)
    np.testing.assert_array_equal(actual, Runtime().load(TRUNK)(PIXELS)[0])


def test_output_is_not_overwritten_by_next_call():
    network = Runtime().load(TRUNK)
    first, *_ = network(PIXELS)
    assert not np.array_equal(first, network(255 - PIXELS)[0])


@pytest.mark.parametrize(("use_view", "expected_count"), [(False, 3), (True, 2)])
def test_only_evicting_view_unloads_opposite_group(resident_networks, use_view, expected_count):
    base = Runtime()
    view = base.create_evicting_view()
    networks = view if use_view else base
    loaded = [networks.load(TRUNK, group) for group in ("permanent", "tracking", "detection")]
    outputs = []
    for network in loaded * 2:
        outputs.append(network(PIXELS)[0])
        assert len(resident_networks) == expected_count
    assert all(np.array_equal(output, outputs[0]) for output in outputs)
    base.unload_all()
    assert not resident_networks


def test_concurrent_loads_suppress_only_xnnpack_log_line():
    process = run_python("""
import os, threading
from lipe.inference import runtime
from lipe.face.landmarks import GRAPH_DIRECTORY

allocate, barrier = runtime.Interpreter.allocate_tensors, threading.Barrier(4)
runtime.Interpreter.allocate_tensors = lambda self: (os.write(2, b"during\\n"), allocate(self))

def load_network():
    barrier.wait()
    runtime.CpuNetwork(GRAPH_DIRECTORY / "trunk.tflite")

threads = [threading.Thread(target=load_network) for _ in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
os.write(2, b"after\\n")
""")
    assert process.stderr.split() == ["during"] * 4 + ["after"]


def test_tracker_loads_with_closed_stderr():
    assert run_python("import os, lipe; os.close(2); lipe.Tracker(); print('ran')").stdout == "ran\n"


@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")
def test_tracking_does_not_start_or_configure_opencv_threads(astronaut, tmp_path):
    np.save(tmp_path / "face.npy", astronaut)
    process = run_python(f"""
import os, cv2, numpy, lipe
face = numpy.load({str(tmp_path / "face.npy")!r})
cv2.setNumThreads(4)
del cv2.setNumThreads
tracker, initial_count = lipe.Tracker(), len(os.listdir("/proc/self/task"))
for index in range(60):
    tracker.update((face, face[..., ::-1], face[..., 0], face * 0)[min(index // 5, 3)], index / 10)
assert tracker.estimate(face.repeat(4, 0).repeat(4, 1))
print(len(os.listdir("/proc/self/task")) - initial_count)
""")
    assert process.stdout == "0\n"
