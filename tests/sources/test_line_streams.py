from types import SimpleNamespace

from lipe.sources.line_streams import BLOCK_BYTES, follow_lines


def test_follow_lines_yields_only_new_complete_lines_within_length_limit(tmp_path):
    path = tmp_path / "speed.csv"
    path.write_bytes(b"0,10\n1,1")
    writes = [b"1\n2,1", b"2\n", b"9" * 3 * BLOCK_BYTES, b"9\n3,13\n4,1", b""]

    def append_next(timeout_s):
        with path.open("ab") as file:
            file.write(writes.pop(0))

    stop = SimpleNamespace(is_set=lambda: not writes, wait=append_next)
    assert list(follow_lines(path, stop)) == [b"2,12", b"3,13"]
