import pytest

from lipe.errors import OutputError
from lipe.filesystem.directories import claim_directory


def test_claim_directory_compares_parsed_settings(tmp_path):
    (tmp_path / "settings.json").write_bytes(b'\xef\xbb\xbf{"size": [1, 2],\r\n "seed": 3}')
    claim_directory(tmp_path, "settings.json", {"seed": 3, "size": (1, 2)})
    with pytest.raises(OutputError, match=r"\(seed was 3, not 4\)"):
        claim_directory(tmp_path, "settings.json", {"seed": 4, "size": (1, 2)})


def test_claim_directory_rejects_foreign_files(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(OutputError, match="has other files"):
        claim_directory(tmp_path, "settings.json", {"seed": 3})


def test_claim_directory_without_results_replaces_settings(tmp_path):
    for seed in 3, 4:
        claim_directory(tmp_path / "run", "settings.json", {"seed": seed}, "*.pt")
    assert '"seed": 4' in (tmp_path / "run/settings.json").read_text()
