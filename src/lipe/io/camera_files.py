"""Camera calibration files: OpenCV's YAML, XML and JSON, and ROS `camera_info` YAML."""

import re
from pathlib import Path
from xml.etree import ElementTree

import yaml

from lipe.camera import Camera
from lipe.errors import ConfigurationError, LipeError
from lipe.filesystem.paths import PathName

MAX_FILE_CHARACTERS = 2_000_000
MAX_SEQUENCE_LENGTH = 16  # with the depth limit, this bounds the expansion of YAML aliases
# The keys of OpenCV's tools and of ROS, in lowercase and without underscores.
MATRIX_KEYS = ("cameramatrix", "k", "mtx")
DISTORTION_KEYS = ("distortioncoefficients", "distcoeffs", "distcoeff", "d", "dist")
WIDTH_KEYS, HEIGHT_KEYS = ("imagewidth", "width"), ("imageheight", "height")
RESOLUTION_KEY = "cameraresolution"
IS_FISHEYE_BY_MODEL = {"plumb_bob": False, "rational_polynomial": False, "equidistant": True, "fisheye": True}
JSON_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)')

type Fields = dict[str, yaml.Node | str]


def read_camera(path: PathName) -> Camera:
    """Read a calibration file. The suffix selects the format: `.xml`, `.json`, or otherwise YAML.

    Raises:
        ConfigurationError: The file is not a valid calibration. The message names the file and the cause.
        OSError: The file cannot be read.
    """
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_FILE_CHARACTERS + 1)
    suffix = Path(path).suffix.lower()
    format_name, parse = {".xml": ("XML", _parse_xml), ".json": ("JSON", _parse_json)}.get(
        suffix, ("YAML", _parse_yaml)
    )
    try:
        if len(text) > MAX_FILE_CHARACTERS:
            raise ConfigurationError(f"a calibration must not exceed {MAX_FILE_CHARACTERS // 10**6} MB")
        return _build_camera(_normalize_keys(parse(text)))
    except yaml.MarkedYAMLError as error:
        line_number = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigurationError(
            f"{path}, line {line_number}: not valid {format_name}: {error.problem}"
        ) from None
    except yaml.YAMLError, RecursionError:
        raise ConfigurationError(f"{path} is not a calibration in {format_name}, saved as UTF-8") from None
    except ElementTree.ParseError as error:
        raise ConfigurationError(f"{path}: not valid XML in UTF-8: {error}") from None
    except LipeError as error:
        raise ConfigurationError(f"{path}: {error}") from None


def _parse_xml(text: str) -> list[tuple[str, yaml.Node | str]]:
    return [
        (node.tag, node.findtext("data") or node.text or "") for node in ElementTree.fromstring(text.strip())
    ]


def _parse_json(text: str) -> list[tuple[str, yaml.Node | str]]:
    """OpenCV's JSON has comments, and values such as `.Inf`. Without the comments it is YAML."""
    return _parse_yaml(
        JSON_STRING_OR_COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    )


def _parse_yaml(text: str) -> list[tuple[str, yaml.Node | str]]:
    """Return the top-level entries as nodes, so that no tag is constructed."""
    # YAML permits neither OpenCV's "%YAML:1.0" nor any indentation character but the space.
    text = re.sub(r"(?m)^%YAML.*|[^\S\n]", " ", text.expandtabs(4))
    root = next(yaml.compose_all(text, yaml.BaseLoader), None)
    entries = root.value if isinstance(root, yaml.MappingNode) else []
    return [(key.value, node) for key, node in entries if isinstance(key.value, str)]


def _normalize_keys(entries: list[tuple[str, yaml.Node | str]]) -> Fields:
    fields: Fields = {}
    for name, value in entries:
        if (key := re.sub(r"[\W_]", "", name).lower()) in fields:
            raise ConfigurationError(f"{name} is given twice")
        fields[key] = value
    return fields


def _flatten_scalars(value: yaml.Node | str, depth: int = 0) -> list[str]:
    """Return the tokens of a scalar, a list, a list of rows, or a matrix's `data`."""
    if isinstance(value, yaml.MappingNode):
        value = next((node for key, node in value.value if str(key.value).strip().lower() == "data"), "?")
    if isinstance(value, yaml.SequenceNode) and depth < 2 and len(value.value) <= MAX_SEQUENCE_LENGTH:
        return [token for node in value.value for token in _flatten_scalars(node, depth + 1)]
    text = value.value if isinstance(value, yaml.ScalarNode) else value
    return text.split() if isinstance(text, str) else ["..."]


def _get_tokens(fields: Fields, *keys: str) -> list[str]:
    return next((_flatten_scalars(fields[key]) for key in keys if key in fields), [])


def _get_numbers(fields: Fields, label: str, *keys: str) -> list[float]:
    try:
        return [float(token) for token in _get_tokens(fields, *keys)]
    except ValueError as error:
        raise ConfigurationError(f"{label} must contain plain numbers: {error}") from None


def _build_camera(fields: Fields) -> Camera:
    matrix = _get_numbers(fields, "camera_matrix", *MATRIX_KEYS)
    if len(matrix) != 9 or matrix[6:] != [0, 0, 1]:
        raise ConfigurationError("it needs a camera_matrix of nine numbers: fx, 0, cx, 0, fy, cy, 0, 0, 1")
    if not fields.keys() & DISTORTION_KEYS:
        raise ConfigurationError("it needs distortion_coefficients; write [] for a lens without distortion")
    distortion = _get_numbers(fields, "distortion_coefficients", *DISTORTION_KEYS)
    is_fisheye = _read_is_fisheye(fields, distortion)
    if is_fisheye and not any(distortion[4:]):  # ROS pads the four coefficients to five.
        distortion = distortion[:4]
    fx, _, cx, _, fy, cy = matrix[:6]
    return Camera(fx, fy, cx, cy, tuple(distortion), is_fisheye, _read_size(fields))


def _read_size(fields: Fields) -> tuple[int, int] | None:
    size = _get_numbers(fields, "image_width", *WIDTH_KEYS) + _get_numbers(
        fields, "image_height", *HEIGHT_KEYS
    )
    label = "image_width and image_height" if size else "cameraResolution"
    size = size or _get_numbers(fields, label, RESOLUTION_KEY)
    if len(size) not in (0, 2) or not all(length.is_integer() for length in size):
        raise ConfigurationError(f"{label} must be two integers")
    return (int(size[0]), int(size[1])) if size else None


def _read_is_fisheye(fields: Fields, distortion: list[float]) -> bool:
    model = " ".join(_get_tokens(fields, "distortionmodel")).strip('"').lower()
    fisheye_flag = " ".join(_get_tokens(fields, "fisheyemodel")).lower()
    if model and model not in IS_FISHEYE_BY_MODEL:
        raise ConfigurationError(
            f"distortion_model must be one of {', '.join(IS_FISHEYE_BY_MODEL)}, got {model!r}"
        )
    if not model and not fisheye_flag and len(distortion) == 4 and any(distortion):
        raise ConfigurationError(
            "four coefficients fit two lens models: add distortion_model, equidistant (fisheye) or plumb_bob"
        )
    return IS_FISHEYE_BY_MODEL[model] if model else fisheye_flag in ("1", "true")
