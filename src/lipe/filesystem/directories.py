"""Output directories of resumable jobs."""

import json
from collections.abc import Mapping
from pathlib import Path

from lipe.errors import OutputError
from lipe.filesystem.atomic import atomic_write
from lipe.filesystem.text import try_read_json


def claim_directory(
    directory: Path, settings_name: str, settings: Mapping[str, object], result_pattern: str = "*"
) -> None:
    """Create `directory` and store `settings` in it as JSON, or verify the settings that it already has.

    A directory without a file that matches the glob `result_pattern` is claimed whatever its settings.

    Raises:
        OutputError: The directory has results, and its file `settings_name` is missing or has other values.
    """
    directory.mkdir(parents=True, exist_ok=True)
    path, text = directory / settings_name, json.dumps(settings, indent=2)
    if not any(directory.glob(result_pattern)):
        with atomic_write(path) as temporary:
            temporary.write_text(text, "utf-8")
        return
    stored, requested = try_read_json(path), json.loads(text)
    if not isinstance(stored, dict):
        raise OutputError(f"{directory} has other files and no valid {settings_name}: use a new directory")
    if differences := [
        f"{key} was {json.dumps(stored.get(key)):.200}, not {json.dumps(requested.get(key)):.200}"
        for key in stored | requested
        if stored.get(key) != requested.get(key)
    ]:
        raise OutputError(
            f"{directory} was started with other settings ({'; '.join(differences)}): "
            "repeat them to resume, or use a new directory"
        )
