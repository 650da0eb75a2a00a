"""Self-contained HTML pages, whose scripts render embedded JSON."""

import json
import re
from importlib.resources import files
from typing import Any

from lipe.filesystem.atomic import atomic_write
from lipe.filesystem.paths import PathName


def write_page(path: PathName, template_name: str, data: dict[str, Any]) -> None:
    """Write the template from `assets/`, with each `/*NAME*/` replaced by that asset and `/*DATA*/` by `data`."""
    assets = files("lipe.report") / "assets"
    # With "<" escaped, no name of a file or zone can close the script element.
    payload = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    html = re.sub(
        r"/\*([\w.]+)\*/",
        lambda match: payload if match[1] == "DATA" else (assets / match[1]).read_text("utf-8"),
        (assets / template_name).read_text("utf-8"),
    )
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(html, "utf-8")


def round_floats(value: Any) -> Any:
    """Return a copy of nested dictionaries and lists with each float rounded to 4 decimals."""
    if isinstance(value, dict):
        return {key: round_floats(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [round_floats(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value
