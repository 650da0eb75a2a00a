import numpy as np
import pytest
from PIL import Image

from lipe.errors import LipeError
from lipe.imaging.image_files import EXIF_ORIENTATION_TAG, list_images, read_image

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_read_image_applies_exif_orientation(tmp_path, suffix):
    exif = Image.Exif()
    exif[EXIF_ORIENTATION_TAG] = 6
    Image.fromarray(np.rot90(PIXELS)).save(tmp_path / f"a{suffix}", exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / f"a{suffix}"), PIXELS)


@pytest.mark.parametrize("bit_depth", [8, 10, 12, 16])
def test_read_image_scales_deep_gray_to_eight_bits(tmp_path, bit_depth):
    Image.fromarray(PIXELS[..., 0].astype(np.uint16) << (bit_depth - 8)).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), PIXELS[..., 0])


def test_read_image_drops_alpha(tmp_path):
    Image.fromarray(PIXELS).convert("RGBA").save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), PIXELS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "is a HEIC/HEIF image"),
        (b"hello", "is not an image"),
        (b"P5 100 100 255 truncated", "is corrupt"),
        (b"P5 10000 10000 255 ", "over the limit"),
        (b"P5 90000 90000 255 ", "over the limit"),
    ],
)
def test_read_image_error_names_file_and_cause(tmp_path, content, message):
    (tmp_path / "a.pgm").write_bytes(content)
    with pytest.raises(LipeError, match=rf"a\.pgm .*{message}"):
        read_image(tmp_path / "a.pgm")


def test_list_images_sorts_naturally_and_skips_hidden_files(tmp_path):
    for name in ["f10.png", "F2.JPG", "f1.png", "._f1.png", "notes.txt"]:
        (tmp_path / name).touch()
    assert [path.name for path in list_images(tmp_path)] == ["f1.png", "F2.JPG", "f10.png"]


def test_read_image_decodes_tiled_avif(astronaut, tmp_path):
    Image.fromarray(astronaut).save(tmp_path / "a.avif", quality=90, speed=10, tile_rows=1, tile_cols=1)
    assert np.abs(read_image(tmp_path / "a.avif").astype(int) - astronaut).mean() < 4


def test_read_image_ignores_hot_pixel_in_deep_gray(astronaut, tmp_path):
    pixels = astronaut[..., 1].astype(np.uint16) << 2
    pixels[0, 0] = 65535
    Image.fromarray(pixels).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png")[1:], astronaut[1:, :, 1])
