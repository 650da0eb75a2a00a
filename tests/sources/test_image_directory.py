import numpy as np
import pytest
from PIL import Image
from video_helpers import read_frames, to_array

from lipe.errors import InputError

HEIC_HEADER = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"


def write_gray_image(path, level=800):
    Image.fromarray(np.full((4, 4), level, np.uint16)).save(path)


def test_directory_warns_of_each_entry_that_is_not_read(tmp_path):
    write_gray_image(tmp_path / "1.png")
    (tmp_path / "2.HEIC").write_bytes(HEIC_HEADER)
    for name in "3.gif", ".hidden":
        (tmp_path / name).touch()
    (tmp_path / "more").mkdir()
    frames, warnings = read_frames(tmp_path)
    assert [(frame.file_name, frame.image is not None) for frame in frames] == [
        ("1.png", True),
        ("2.HEIC", False),
    ]
    assert warnings[0].endswith(": 3.gif, more/")
    assert "2.HEIC is a HEIC/HEIF image" in warnings[1]


def test_directory_summarizes_many_skipped_files_by_suffix(tmp_path):
    for name in [f"{index}.dng" for index in range(20)] + ["z.jxl"]:
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=r"has no images.*20 \.dng, 1 \.jxl"):
        read_frames(tmp_path)


def test_heic_file_is_rejected_by_name(tmp_path):
    (tmp_path / "a.heic").write_bytes(HEIC_HEADER)
    with pytest.raises(InputError, match="HEIC/HEIF image, which is not supported"):
        read_frames(tmp_path / "a.heic")


@pytest.mark.parametrize(("fps", "expected"), [(None, [130, 250]), (30, [130, 125])])
def test_bit_depth_is_held_only_across_sequence(tmp_path, fps, expected):
    for index, level in enumerate([520, 500]):
        write_gray_image(tmp_path / f"{index}.png", level)
    assert [to_array(frame.image)[0, 0, 0] for frame in read_frames(tmp_path, fps=fps)[0]] == expected


def test_frame_name_is_not_escaped(tmp_path):
    write_gray_image(tmp_path / "=1.png")
    assert read_frames(tmp_path)[0][0].file_name == "=1.png"
