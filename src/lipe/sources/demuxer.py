"""Reading the packets of one video stream from a container."""

import av
import av.logging

from lipe.sources.corruption import (
    CODEC_CHECKS,
    CONTAINER_CHECKS,
    ContainerCheck,
    CorruptionCheck,
    DataLoss,
    Packets,
    StreamEnd,
    convert_to_seconds,
)

MAX_CONSECUTIVE_READ_ERRORS = 100


class Demuxer:
    """Reads the packets of `stream` and applies the corruption checks for its container and codec.

    Some demuxers report skipped data only in FFmpeg's log, which `configure_process` enables.
    """

    def __init__(self, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self.format_name = container.format.name.partition(",")[0]
        self._codec_check = CODEC_CHECKS.get(stream.cctx.codec.canonical_name, CorruptionCheck)(
            container, stream
        )
        self._container_check = CONTAINER_CHECKS.get(self.format_name, ContainerCheck)(container, stream)
        self._demuxed_end_s = 0.0
        self._last_packet = av.Packet()

    def read_packets(self) -> Packets:
        """Yield the stream's packets, and a `DataLoss` wherever data is missing."""
        return self._container_check.mark_losses(
            self._codec_check.mark_losses(self._read_unchecked_packets())
        )

    def find_truncation(self, last_frame_s: float, frame_interval_s: float) -> str | None:
        """After the last packet, return the evidence that the end of the video is missing, or None."""
        end = StreamEnd(self._last_packet, last_frame_s, self._demuxed_end_s, frame_interval_s)
        return self._container_check.find_truncation(end) or self._codec_check.find_truncation(end)

    def _read_unchecked_packets(self) -> Packets:
        packets, error_count, demuxer_name = self._container.demux(), 0, self._container.format.name
        while error_count < MAX_CONSECUTIVE_READ_ERRORS:
            try:
                with av.logging.Capture() as log:
                    packet = next(packets, None)
            except av.FFmpegError as error:
                if self.format_name == "rtsp":
                    raise  # A network stream recovers by reconnecting.
                packets, error_count = self._container.demux(), error_count + 1
                yield DataLoss(f"read error: {error.strerror}")
                continue
            if messages := [message.strip() for _, log_source, message in log if log_source == demuxer_name]:
                yield DataLoss("; ".join(messages))
            if packet is None:
                return
            error_count = 0
            end_s = convert_to_seconds(packet, packet.pts) + convert_to_seconds(packet, packet.duration)
            self._demuxed_end_s = max(self._demuxed_end_s, end_s)
            if packet.stream_index == self._stream.index and packet.size:
                if not packet.is_discard:
                    self._last_packet = packet
                yield packet
