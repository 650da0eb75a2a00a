"""The stored results of batch jobs: a row of `summary.csv` and a hidden receipt for each table."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from lipe.filesystem.atomic import atomic_write
from lipe.filesystem.text import try_read_json

RECEIPT_FORMAT = "lipe-receipt-1"
DIGEST_BLOCK_BYTES = 64 << 10
SUMMARY_COLUMNS = {
    "file": "s",
    "status": "s",
    "table": "s",
    "frames": "d",
    "duration_s": ".3f",
    "face_share": ".4f",
    "eyes_share": ".4f",
    "mean_pitch": ".4f",
    "mean_yaw": ".4f",
    "notes": "s",
}


class JobResult(
    msgspec.Struct,
    frozen=True,
    rename={"frame_count": "frames", "face_fraction": "face_share", "gaze_fraction": "eyes_share"},
):
    """The result for one video. The stored keys are `SUMMARY_COLUMNS`, which `docs/batch.md` defines."""

    file: str
    status: str
    """"done", "damaged" (complete, but corrupt frames were skipped) or "failed"."""
    table: str | None = None
    frame_count: int | None = None
    duration_s: float | None = None
    face_fraction: float | None = None
    gaze_fraction: float | None = None
    mean_pitch: float | None = None
    mean_yaw: float | None = None
    notes: str = ""

    def encode_row(self) -> list[Any]:
        """Return the values of `SUMMARY_COLUMNS`."""
        cells = msgspec.to_builtins(self)
        return [cells[name] for name in SUMMARY_COLUMNS]


class VideoIdentity(NamedTuple):
    """What distinguishes a video from another of the same name."""

    size: int
    mtime_ns: int
    digest: str | None
    """SHA-256 of blocks at the start, middle and end. None in a receipt of release 0.1.0."""

    def has_same_content(self, other: VideoIdentity) -> bool:
        """Compare the sizes and the digests, or the modification times if a digest is missing."""
        if self.digest and other.digest:
            return (self.size, self.digest) == (other.size, other.digest)
        return (self.size, self.mtime_ns) == (other.size, other.mtime_ns)


@dataclass(frozen=True)
class Receipt:
    """Records from which video and with which settings a complete table was made."""

    input_directory: str | None
    """None in a receipt of release 0.1.0."""
    video: VideoIdentity
    fingerprint: str
    table_size: int
    result: JobResult


def identify_video(path: Path) -> VideoIdentity:
    """Return the identity of a video. Raise `OSError` if it cannot be read."""
    status, digest = path.stat(), hashlib.sha256()
    if path.is_file():
        with path.open("rb") as file:
            for offset in 0, status.st_size // 2, max(status.st_size - DIGEST_BLOCK_BYTES, 0):
                file.seek(offset)
                digest.update(file.read(DIGEST_BLOCK_BYTES))
    return VideoIdentity(status.st_size, status.st_mtime_ns, digest.hexdigest())


def get_receipt_path(table: Path) -> Path:
    """Return the path of a table's receipt."""
    return table.with_name(f".{table.name}.done")


def write_receipt(path: Path, receipt: Receipt) -> None:
    """Write a receipt atomically."""
    stored = {
        "format": RECEIPT_FORMAT,
        "input_directory": receipt.input_directory,
        "video_size": receipt.video.size,
        "video_mtime_ns": receipt.video.mtime_ns,
        "video_digest": receipt.video.digest,
        "fingerprint": receipt.fingerprint,
        "table_size": receipt.table_size,
        "summary": msgspec.to_builtins(receipt.result),
    }
    with atomic_write(path) as temporary:
        temporary.write_text(json.dumps(stored), "utf-8")


def read_receipt(path: Path) -> Receipt | None:
    """Return the receipt, or None if it is missing or invalid."""
    try:
        match stored := try_read_json(path):
            case dict() if stored.get("format") == RECEIPT_FORMAT:
                return Receipt(
                    stored["input_directory"],
                    VideoIdentity(stored["video_size"], stored["video_mtime_ns"], stored["video_digest"]),
                    stored["fingerprint"],
                    stored["table_size"],
                    msgspec.convert(stored["summary"], JobResult),
                )
            case [[size, mtime_ns, fingerprint], table_size, list(row)]:  # Release 0.1.0.
                result = msgspec.convert(dict(zip(SUMMARY_COLUMNS, row, strict=False)), JobResult)
                return Receipt(None, VideoIdentity(size, mtime_ns, None), fingerprint, table_size, result)
    except OSError, KeyError, msgspec.ValidationError:
        pass
    return None
