import pytest

from lipe.filesystem.output_checks import has_foreign_content


@pytest.mark.parametrize(
    ("content", "is_foreign"),
    [
        ("\n", False),
        ('\ufeff{"pitch": 0, "format": "lipe-road-1"}', False),
        ('{"note": "not a lipe-road-1 file"}', True),
        ('["lipe-road-1"]', True),
        ("lipe-road-1", True),
    ],
)
def test_has_foreign_content_compares_parsed_format(tmp_path, content, is_foreign):
    (tmp_path / "a.json").write_text(content, "utf-8")
    assert has_foreign_content(tmp_path / "a.json", "lipe-road-1") == is_foreign
