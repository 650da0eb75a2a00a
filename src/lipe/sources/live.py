"""Live sources: the newest frame, timed by its arrival, with reconnection."""

import logging
import time
import traceback
from collections.abc import Callable, Generator
from contextlib import closing
from threading import Condition, Thread

from lipe.errors import DependencyError, LipeError, WarningHandler
from lipe.filesystem.urls import redact_urls_in_text
from lipe.imaging.frame import Frame
from lipe.imaging.orientation import FrameGeometry
from lipe.imaging.sampler import ImageSampler
from lipe.sources.base import Source, SourceOptions
from lipe.sources.decoder import Decoder
from lipe.sources.timestamps import MIN_INTERVAL_S

logger = logging.getLogger(__name__)

type LiveImages = Generator[tuple[ImageSampler, FrameGeometry]]
"""The images of one connection."""

FIRST_FRAME_TIMEOUT_S = 20.0  # a stream yields nothing before its next keyframe
RETRY_INTERVAL_S = 0.5
STALL_TIMEOUT_S = 1.0
POLL_INTERVAL_S = 0.1


def decode_live_images(decoder: Decoder) -> LiveImages:
    """Yield the valid frames of `decoder`, and close it. Warn at the first corrupt frame.

    FFmpeg does not flag frames that are predicted from a corrupt one, so they are skipped up to a valid keyframe.
    """
    needs_keyframe = has_warned = False
    with closing(decoder):
        for frame in filter(None, decoder.decode_frames()):
            if frame.is_corrupt and not has_warned:
                has_warned = True
                logger.warning(
                    "%s has corrupt frames: after each, frames are skipped up to the next keyframe",
                    decoder.name,
                )
            needs_keyframe = frame.is_corrupt or (needs_keyframe and not frame.key_frame)
            if not needs_keyframe:
                yield decoder.create_sampler(frame)


class LiveSource(Source):
    """Receives images on a thread and keeps only the newest. Time is the arrival time, from the first image.

    After `STALL_TIMEOUT_S` without an image, `read_frames` yields an empty frame every `POLL_INTERVAL_S`.

    Args:
        connect: Opens a connection. It is called on the receiver thread.
        reconnects: Whether to call `connect` again after a connection ends. If false, `read_frames` ends.

    Raises:
        DependencyError: The first connection gives no image.
    """

    is_live = True

    def __init__(
        self,
        name: str,
        connect: Callable[[], LiveImages],
        options: SourceOptions,
        on_warning: WarningHandler,
        reconnects: bool = True,
    ) -> None:
        super().__init__(name, options, on_warning)
        self.last_error = ""
        """Why the last connection ended. Empty while images arrive."""
        self._connect, self._reconnects = connect, reconnects
        self._condition = Condition()
        self._newest: tuple[float, ImageSampler, FrameGeometry] | None = None
        self._start_s: float | None = None
        self._is_stopped = False
        self._receiver = Thread(target=self._run_receiver, name="lipe-receiver", daemon=True)
        self._receiver.start()
        try:
            with self._condition:
                self._condition.wait_for(lambda: self._newest or self.last_error, FIRST_FRAME_TIMEOUT_S)
                if self._newest is None:
                    cause = self.last_error or f"no frame within {FIRST_FRAME_TIMEOUT_S:g} s"
                    raise DependencyError(f"cannot read {name}: {cause}")
        except BaseException:
            self.close()
            raise

    def read_frames(self) -> Generator[Frame]:
        assert self._start_s is not None
        logger.debug("%s: time 0 is at perf_counter %.6f", self.name, self._start_s)
        index, time_s, last_image_s, is_stalled = 0, -1.0, 0.0, False
        self.dropped_frame_count = 0  # Frames that were replaced during start-up do not count.
        while not self._is_stopped:
            with self._condition:
                self._condition.wait_for(lambda: self._newest, POLL_INTERVAL_S)
                arrival_s, sampler, geometry = self._newest or (time.perf_counter(), None, None)
                self._newest, last_error = None, self.last_error
            elapsed_s = arrival_s - self._start_s
            if sampler is not None:
                last_image_s = elapsed_s
            elif last_error and not self._reconnects:
                self._on_warning(f"{max(time_s, 0):.1f} s: {self.name}: {last_error}")
                return
            elif elapsed_s - last_image_s < STALL_TIMEOUT_S:
                continue
            time_s = max(elapsed_s, time_s + MIN_INTERVAL_S)
            if is_stalled != (sampler is None):
                is_stalled = not is_stalled
                state = f"is silent ({last_error or 'stalled'}); waiting for it" if is_stalled else "is back"
                self._on_warning(f"{time_s:.1f} s: {self.name} {state}")
            yield Frame(index, time_s, sampler, geometry)
            index += 1

    def stop(self) -> None:
        self._is_stopped = True

    def close(self) -> None:
        self.stop()
        self._receiver.join(2 * RETRY_INTERVAL_S)  # A blocked receiver is abandoned.

    def _run_receiver(self) -> None:
        while not self._is_stopped:
            cause = self._receive_images()
            logger.debug("%s: connection ended: %s", self.name, cause)
            with self._condition:
                self.last_error = cause
                self._condition.notify()
            if self._is_stopped or not self._reconnects:
                return
            time.sleep(RETRY_INTERVAL_S)

    def _receive_images(self) -> str:
        """Run one connection, and return why it ended."""
        try:
            with closing(self._connect()) as images:
                for sampler, geometry in images:
                    self._store_image(sampler, geometry)
                    if self._is_stopped:
                        break
        except LipeError as error:
            return str(error)
        except (
            Exception
        ) as error:  # No exception may end the receiver: the run would never get another frame.
            logger.debug("%s: %s", self.name, redact_urls_in_text(traceback.format_exc()))
            return " ".join(redact_urls_in_text(f"{type(error).__name__}: {error}").split())
        return "the stream ended"

    def _store_image(self, sampler: ImageSampler, geometry: FrameGeometry) -> None:
        with self._condition:
            now_s = time.perf_counter()
            self._start_s = self._start_s or now_s
            self.dropped_frame_count += self._newest is not None
            self._newest, self.last_error = (now_s, sampler, geometry), ""
            self._condition.notify()
