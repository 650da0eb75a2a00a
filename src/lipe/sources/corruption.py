"""Detection of lost data and truncation, with one check for each container or codec that needs its own."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
import numpy as np

MAX_MISSING_DURATION_S = 1.0


class DataLoss(NamedTuple):
    """Marks the position of lost or corrupt data in a sequence of packets or frames."""

    reason: str


type Packets = Iterator[av.Packet | DataLoss]


class StreamEnd(NamedTuple):
    """The state after the last packet. Times are the container's timestamps."""

    last_packet: av.Packet
    """The last video packet that is displayed."""
    last_frame_s: float
    demuxed_end_s: float
    """The latest end of a packet in any stream."""
    frame_interval_s: float

    @property
    def tolerance_s(self) -> float:
        """How much missing video is not evidence of truncation."""
        return max(MAX_MISSING_DURATION_S, 2 * self.frame_interval_s)


def convert_to_seconds(packet: av.Packet, ticks: int | None) -> float:
    """Convert `ticks` in the time base of `packet` to seconds. An unknown value is 0."""
    time_base = packet.time_base
    return ticks * time_base.numerator / time_base.denominator if ticks and time_base else 0.0


class CorruptionCheck:
    """The base check, which finds nothing."""

    def __init__(self, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream

    def mark_losses(self, packets: Packets) -> Packets:
        """Pass `packets` through, with a `DataLoss` wherever data is missing."""
        return packets

    def find_truncation(self, end: StreamEnd) -> str | None:
        """Return the evidence that the end of the video is missing, or None."""
        return None


class ContainerCheck(CorruptionCheck):
    """For any container: the demuxer's corruption flag, and final packets that produce no frame."""

    has_exact_timestamps = False
    """If false, frames that the decoder delayed may lack a timestamp."""

    def mark_losses(self, packets: Packets) -> Packets:
        for packet in packets:
            is_corrupt = isinstance(packet, av.Packet) and packet.is_corrupt
            yield DataLoss("the demuxer flagged a packet as corrupt") if is_corrupt else packet

    def find_truncation(self, end: StreamEnd) -> str | None:
        undecoded_s = convert_to_seconds(end.last_packet, end.last_packet.pts) - end.last_frame_s
        if undecoded_s > (2 * end.frame_interval_s if self.has_exact_timestamps else end.tolerance_s):
            return f"the last {undecoded_s:.2f} s do not decode"
        return None


class MatroskaCheck(ContainerCheck):
    """Compares the demuxed duration with the header's."""

    has_exact_timestamps = True

    def find_truncation(self, end: StreamEnd) -> str | None:
        return super().find_truncation(end) or _find_missing_duration(self._container, end)


class MovCheck(ContainerCheck):
    """Compares the file size with the index, and the demuxed duration with the header's."""

    has_exact_timestamps = True

    def find_truncation(self, end: StreamEnd) -> str | None:
        index, file_size = self._stream.index_entries, self._container.size or 0
        if len(index) and 0 < file_size < index[-1].pos + index[-1].size:
            return "the index refers to data past the end of the file"
        return super().find_truncation(end) or _find_missing_duration(self._container, end)


def _find_missing_duration(container: av.container.InputContainer, end: StreamEnd) -> str | None:
    declared_s = (container.duration or 0) / av.time_base
    return (
        f"the header declares {declared_s:.1f} s"
        if declared_s - end.demuxed_end_s > end.tolerance_s
        else None
    )


class AviCheck(ContainerCheck):
    """Compares packets with the index: FFmpeg skips a corrupt section silently and keeps counting frames."""

    MAX_EMPTY_FRAMES = 5  # counted in the header, but not delivered by FFmpeg
    MIN_FRAME_INTERVAL_S = 1 / 30  # with a variable frame rate, the header's rate is only the time base

    def __init__(self, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        super().__init__(container, stream)
        self._initial_entry_count = len(stream.index_entries)  # FFmpeg appends those that the file lacks
        self._next_entry = self._lost_ticks = self._end_ticks = 0

    def mark_losses(self, packets: Packets) -> Packets:
        return super().mark_losses(self._align_with_index(packets))

    def find_truncation(self, end: StreamEnd) -> str | None:
        # FFmpeg scales the duration to the file size, so only the frame count is reliable.
        missing_s = (self._stream.frames - self._end_ticks) * (self._stream.time_base or 0)
        has_index = len(self._stream.index_entries) == self._initial_entry_count  # stored last, so lost first
        tolerance_s = self.MAX_EMPTY_FRAMES * max(end.frame_interval_s, self.MIN_FRAME_INTERVAL_S)
        if missing_s > (tolerance_s if has_index else 0):
            return f"the header declares {self._stream.frames} frames"
        return super().find_truncation(end)

    def _align_with_index(self, packets: Packets) -> Packets:
        """Mark skipped index entries, and correct the timestamps of the packets after them."""
        for packet in packets:
            if isinstance(packet, av.Packet):
                index, expected_entry = self._stream.index_entries, self._next_entry
                while self._next_entry < len(index) and index[self._next_entry].pos <= (packet.pos or 0):
                    self._next_entry += 1
                has_skipped = self._next_entry > expected_entry + 1
                if packet.dts is not None:
                    if has_skipped:
                        self._lost_ticks = index[self._next_entry - 1].timestamp - packet.dts
                    packet.dts = packet.pts = packet.dts + self._lost_ticks
                    self._end_ticks = packet.dts + 1
                if has_skipped:
                    yield DataLoss("the demuxer skipped index entries")
            yield packet


class MpegTsCheck(ContainerCheck):
    """Checks continuity flags, sync bytes and the file size."""

    has_exact_timestamps = True
    PACKET_SIZES = (188, 192, 204)
    SYNC_BYTE = 0x47
    SCAN_BLOCK_SIZE = 1 << 20
    JOIN_WINDOW_PACKETS = 3
    MAX_CONTINUOUS_STEP_S = 1.0

    def mark_losses(self, packets: Packets) -> Packets:
        packets, url = self._filter_discontinuities(packets), self._container.name
        path = Path(url.removeprefix("file:"))
        return (
            self._detect_sync_gaps(packets, path) if url.startswith("file:") and path.is_file() else packets
        )

    def find_truncation(self, end: StreamEnd) -> str | None:
        file_size = self._container.size or 0
        if file_size > 0 and all(file_size % packet_size for packet_size in self.PACKET_SIZES):
            return "the last transport packet is incomplete"
        return super().find_truncation(end)

    def _filter_discontinuities(self, packets: Packets) -> Packets:
        """Mark a flagged packet as a loss unless a timestamp jump follows: that is a join of two recordings."""
        loss = DataLoss("the continuity counter skipped")
        countdown, previous_s = 0, 0.0
        for packet in packets:
            if isinstance(packet, av.Packet):
                time_s = convert_to_seconds(packet, packet.dts)
                if countdown == 1:
                    yield loss
                if countdown:
                    countdown -= 1
                elif packet.is_corrupt:
                    countdown = self.JOIN_WINDOW_PACKETS
                if not 0 <= time_s - previous_s <= self.MAX_CONTINUOUS_STEP_S:
                    countdown = 0
                previous_s = time_s
            yield packet
        if countdown:
            yield loss

    def _detect_sync_gaps(self, packets: Packets, path: Path) -> Packets:
        """Mark sections without sync bytes.

        FFmpeg detects them only by a 4-bit counter: not at the end of the file, and not if a multiple of 16
        transport packets is lost.
        """
        loss = DataLoss("a section has no sync bytes")
        with path.open("rb") as file:
            for packet in packets:
                if isinstance(packet, av.Packet) and self._scan_for_sync_gap(file, packet.pos or 0):
                    yield loss
                yield packet
            if self._scan_for_sync_gap(file, path.stat().st_size):
                yield loss

    def _scan_for_sync_gap(self, file: BinaryIO, end_offset: int) -> bool:
        has_gap = False
        while block := file.read(min(max(end_offset - file.tell(), 0), self.SCAN_BLOCK_SIZE)):
            offsets = np.flatnonzero(np.frombuffer(block, np.uint8) == self.SYNC_BYTE)
            has_gap |= bool(np.diff(offsets, prepend=0, append=len(block)).max() > max(self.PACKET_SIZES))
        return has_gap


class Av1Check(CorruptionCheck):
    """Finds zeroed packets, which the AV1 decoder accepts silently. Other codecs may pad with zeros."""

    ZERO_RUN_SIZE = 16

    def mark_losses(self, packets: Packets) -> Packets:
        for packet in packets:
            if isinstance(packet, av.Packet) and not any(memoryview(packet)[: self.ZERO_RUN_SIZE]):
                yield DataLoss("a packet starts with zeros")
            yield packet

    def find_truncation(self, end: StreamEnd) -> str | None:
        is_zeroed = not any(memoryview(end.last_packet)[-self.ZERO_RUN_SIZE :])
        return "the last packet ends with zeros" if is_zeroed else None


CODEC_CHECKS = {"av1": Av1Check}
CONTAINER_CHECKS = {"mov": MovCheck, "matroska": MatroskaCheck, "avi": AviCheck, "mpegts": MpegTsCheck}
