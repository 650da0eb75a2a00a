"""Reading and listing image files."""

import re
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from lipe.errors import InputError, LipeError
from lipe.filesystem.paths import PathName
from lipe.geometry import Array
from lipe.imaging.bit_depth import BitDepthEstimator

# An allowlist, because Pillow passes some other formats to external programs.
IMAGE_FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jfif"),
    "PNG": (".png",),
    "BMP": (".bmp",),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "PPM": (".pgm", ".ppm"),
    "AVIF": (".avif",),
}
IMAGE_SUFFIXES = frozenset(suffix for suffixes in IMAGE_FORMATS.values() for suffix in suffixes)
HEIF_SUFFIXES = frozenset((".heic", ".heif", ".hif"))
"""Not supported, but listed as images so that each is rejected by name."""
HEIF_BRANDS = ("heic", "heix", "heim", "heis", "mif1")
"""ISO base media brands of HEIF still images."""
HEIF_PROBLEM = "is a HEIC/HEIF image, which is not supported: convert it to JPEG or PNG"
MAX_PIXELS = 64_000_000
"""Larger frames and images are rejected before decoding. 8K video has 33 million."""
PIXEL_LIMIT_TEXT = f"the limit of {MAX_PIXELS // 10**6} megapixels"
EXIF_ORIENTATION_TAG = 0x0112


def validate_image_size(name: object, width: int, height: int) -> None:
    """Raise `InputError`, naming `name`, if `width` x `height` exceeds `MAX_PIXELS`."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{name} is {width}x{height}, over {PIXEL_LIMIT_TEXT}")


def read_image(path: PathName) -> Array:
    """Read an image as uint8 RGB (height, width, 3) or gray (height, width), with EXIF orientation applied.

    Raises:
        InputError: The file is empty, corrupt, too large or in an unsupported format.
        OSError: The file cannot be opened.
    """
    return read_image_with_orientation(path, BitDepthEstimator())[0]


def read_image_with_orientation(path: PathName, depth_estimator: BitDepthEstimator) -> tuple[Array, int]:
    """Return the result of `read_image` and the EXIF orientation (1 to 8) that was applied.

    `depth_estimator` converts gray images of more than 8 bits.
    """
    with Path(path).open("rb") as file, warnings.catch_warnings(action="ignore"):
        header = file.peek(12)[:12]
        try:
            image = Image.open(file, formats=list(IMAGE_FORMATS))
            validate_image_size(path, *image.size)
            orientation = image.getexif().get(EXIF_ORIENTATION_TAG, 1)
            ImageOps.exif_transpose(image, in_place=True)
            return _convert_to_uint8(image, depth_estimator), orientation
        except LipeError:
            raise
        except UnidentifiedImageError:
            problem = _describe_unidentified_file(header)
        except Image.DecompressionBombError:
            problem = f"is over {PIXEL_LIMIT_TEXT}"
        except (OSError, RuntimeError, SyntaxError, ValueError) as error:
            problem = f"is corrupt: {error}"
    raise InputError(f"{path} {problem}")


def _describe_unidentified_file(header: bytes) -> str:
    if header[4:] in [f"ftyp{brand}".encode() for brand in HEIF_BRANDS]:
        return HEIF_PROBLEM
    return f"is not an image in a supported format ({', '.join(IMAGE_FORMATS)})" if header else "is empty"


def _convert_to_uint8(image: Image.Image, depth_estimator: BitDepthEstimator) -> Array:
    if image.mode.startswith("I"):
        return depth_estimator.convert_frame(np.asarray(image))
    if image.mode == "F":
        raise ValueError("floating-point pixels have no defined range")
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return np.array(image if image.mode == mode else image.convert(mode))


def get_natural_sort_key(path: Path) -> tuple[list[str | int], str]:
    """Return a case-insensitive sort key that orders frame2 before frame10."""
    tokens = re.split(r"(\d+)", path.as_posix().casefold())
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)], str(path)


def has_image_suffix(path: Path) -> bool:
    """Return whether `path` is named like a supported image or a HEIF image."""
    return path.suffix.lower() in IMAGE_SUFFIXES or path.suffix.lower() in HEIF_SUFFIXES


def list_visible_entries(directory: Path) -> list[Path]:
    """Return the entries of `directory` that are not hidden, in natural order."""
    entries = (path for path in directory.iterdir() if not path.name.startswith("."))
    return sorted(entries, key=get_natural_sort_key)


def list_images(directory: Path) -> list[Path]:
    """Return the visible images directly in `directory`, in natural order."""
    return list(filter(has_image_suffix, list_visible_entries(directory)))
