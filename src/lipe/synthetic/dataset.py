"""A directory of labeled images that can be read while it grows, interrupted, and continued."""

import csv
import io
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from filelock import FileLock, Timeout

from lipe.errors import OutputError
from lipe.executors import IsolatedProcessPool
from lipe.filesystem.directories import claim_directory
from lipe.process_setup import configure_process
from lipe.synthetic.cabin_images import render_cabin_image
from lipe.synthetic.eye_shapes import vary_eye_region
from lipe.synthetic.glance_images import render_glance_image
from lipe.synthetic.person import MAX_SEED, Person
from lipe.synthetic.scene import Labels
from lipe.synthetic.scene_sampling import AngleLimits
from lipe.synthetic.standard_images import render_standard_image
from lipe.synthetic.validation import validate_choice, validate_range

logger = logging.getLogger(__name__)

LABELS_NAME, CONFIG_NAME, LOCK_NAME = "labels.csv", "recipe.json", ".lock"
PEOPLE_PER_DIRECTORY = 40
MAX_IMAGE_COUNT, MAX_IMAGES_PER_PERSON, MAX_WORKER_COUNT = 5_000_000, 1000, 256
EYE_REGION_RNG_STREAM = 2**31 + 1  # Greater than the stream index of any image
IMAGE_RENDERERS = {
    "standard": render_standard_image,
    "cabin": render_cabin_image,
    "glances": render_glance_image,
}


@dataclass(frozen=True)
class DatasetConfig:
    """The settings that determine each image of a set. Raises `ConfigurationError` for an invalid value."""

    seed: int = 0
    images_per_person: int = 25
    limits: AngleLimits = field(default_factory=AngleLimits)
    conditions: str = "standard"  # A key of `IMAGE_RENDERERS`

    def __post_init__(self) -> None:
        validate_range("seed", self.seed, 0, MAX_SEED)
        validate_range("the number of images per person", self.images_per_person, 1, MAX_IMAGES_PER_PERSON)
        validate_choice("conditions", self.conditions, IMAGE_RENDERERS)

    def to_document(self) -> dict[str, object]:
        """Return the content of `recipe.json`. The key `conditions` is absent for the standard distribution."""
        document: dict[str, object] = {
            "seed": self.seed,
            "per_person": self.images_per_person,
            "limits": {
                "max_head_yaw_deg": self.limits.max_head_yaw_deg,
                "max_eye_deg": self.limits.max_eye_deg,
                "max_eye_down_deg": self.limits.max_eye_down_deg,
            },
        }
        return document if self.conditions == "standard" else document | {"conditions": self.conditions}


def render_dataset(
    directory: Path, image_count: int, config: DatasetConfig, worker_count: int = 1
) -> Iterator[int]:
    """Extend the set in `directory` to `image_count` images, in `worker_count` processes.

    Yields:
        The number of images in the set: first the initial number, then one after each person.

    Raises:
        ConfigurationError: If `image_count` or `worker_count` is out of range.
        OutputError: If `directory` has other files or a set with another `config`, or is locked.
    """
    validate_range("the number of images", image_count, 0, MAX_IMAGE_COUNT)
    validate_range("the number of workers", worker_count, 1, MAX_WORKER_COUNT)
    claim_directory(directory, CONFIG_NAME, config.to_document())
    try:
        with FileLock(directory / LOCK_NAME, blocking=False), (directory / LABELS_NAME).open("a+b") as table:
            row_count = max(_truncate_to_complete_lines(table) - 1, 0)
            logger.debug("%s has %d of %d images", directory, row_count, image_count)
            yield row_count
            for images in _render_batches(range(row_count, image_count), config, worker_count):
                for jpeg, row in images:
                    path = directory / str(row["image"])
                    path.parent.mkdir(exist_ok=True)
                    path.write_bytes(jpeg)
                _append_rows(table, [row for _, row in images])
                row_count += len(images)
                yield row_count
    except Timeout:
        raise OutputError(f"{directory} is being rendered by another process") from None


def _truncate_to_complete_lines(table: BinaryIO) -> int:
    """Remove a partial last line, which an interrupted write can leave, and return the number of lines."""
    table.seek(0)
    line_sizes = [len(line) for line in table if line.endswith(b"\n")]
    table.truncate(table.seek(sum(line_sizes)))
    return len(line_sizes)


def _append_rows(table: BinaryIO, rows: list[Labels]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], lineterminator="\n")
    if table.tell() == 0:
        writer.writeheader()
    writer.writerows(rows)
    table.write(text.getvalue().encode())
    table.flush()


def _render_batches(
    indices: range, config: DatasetConfig, worker_count: int
) -> Iterator[list[tuple[bytes, Labels]]]:
    """Yield the images `indices` in order, in one batch per person."""
    if not indices:
        return
    step = config.images_per_person
    starts = range(indices.start // step * step, indices.stop, step)
    batches = [range(max(start, indices.start), min(start + step, indices.stop)) for start in starts]
    with IsolatedProcessPool(worker_count, partial(configure_process, uses_video=False)) as pool:
        yield from pool.map(partial(_render_batch, config), batches)


def _render_batch(config: DatasetConfig, indices: range) -> list[tuple[bytes, Labels]]:
    seed, person_index = config.seed, indices.start // config.images_per_person
    person = Person(np.random.default_rng([seed, person_index]))
    if config.conditions == "cabin" or (config.conditions == "glances" and person_index % 2):
        person = vary_eye_region(person, np.random.default_rng([seed, person_index, EYE_REGION_RNG_STREAM]))
    images = []
    for index in indices:
        rng = np.random.default_rng([seed, person_index, index + 1])
        jpeg, labels = IMAGE_RENDERERS[config.conditions](person, rng, config.limits)
        name = f"{person_index // PEOPLE_PER_DIRECTORY:03d}/{index:06d}.jpg"
        images.append((jpeg, {"image": name, "person": f"r{seed}-{person_index}", **labels}))
    return images
