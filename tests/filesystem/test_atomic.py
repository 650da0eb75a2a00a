import errno
import os

import pytest

from lipe.errors import LipeError
from lipe.filesystem.atomic import atomic_write


def test_atomic_write_failure_keeps_existing_file_and_names_it(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("earlier")
    with pytest.raises(OSError, match=r"report\.html"), atomic_write(path) as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_atomic_write_follows_symlink(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    with atomic_write(tmp_path / "link") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "real").read_text() == "new"


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_atomic_write_rejects_link_to_input(tmp_path, link):
    (tmp_path / "in").write_text("input")
    link(tmp_path / "in", tmp_path / "out")
    with (
        pytest.raises(LipeError, match="is an input"),
        atomic_write(tmp_path / "out", [None, tmp_path / "in"]),
    ):
        pass


def test_atomic_write_does_not_replace_fifo(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with atomic_write(tmp_path / "pipe") as path:
        assert path == tmp_path / "pipe"
    assert path.is_fifo()


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o440])
def test_atomic_write_preserves_mode(tmp_path, mode):
    path = tmp_path / "road.json"
    path.touch()
    path.chmod(mode)
    with atomic_write(path) as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)
