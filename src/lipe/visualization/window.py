"""A window that shows the overlay."""

import time
from collections.abc import Callable
from contextlib import suppress

import cv2

from lipe.errors import DependencyError
from lipe.geometry import Array

MAX_INITIAL_SIDE = 960
POLL_INTERVAL_S = 0.05
MAX_PAUSE_S = 2.0


class Window:
    """A resizable window.

    Args:
        title: The caption.
        on_close: Called when the user closes the window or presses Q or Esc.
        paced: Whether to delay each image until its time, so that a file plays at its own speed.

    Raises:
        DependencyError: There is no display.
    """

    def __init__(self, title: str, on_close: Callable[[], None], paced: bool) -> None:
        import pygame

        self._pygame, self._on_close = pygame, on_close
        self._max_pause_s = MAX_PAUSE_S if paced else 0.0
        self._start_s: float | None = None
        with suppress(pygame.error):
            pygame.display.init()
        if not pygame.display.get_init() or pygame.display.get_driver() in ("offscreen", "dummy"):
            self.close()
            raise DependencyError(
                "the window needs a display, and none is available: set DISPLAY, or write an overlay video instead"
            )
        pygame.display.set_caption(title.encode(errors="replace").decode())

    def show(self, image: Array, time_s: float) -> None:
        """Show the RGB `image`, whose time is `time_s` seconds after the first one's."""
        pygame, size = self._pygame, image.shape[1::-1]
        if self._start_s is None:
            scale = min(MAX_INITIAL_SIDE / max(size), 1)
            pygame.display.set_mode((size[0] * scale, size[1] * scale), pygame.RESIZABLE)
            self._start_s = time.monotonic() - time_s
        self.wait(min(self._start_s + time_s - time.monotonic(), self._max_pause_s))
        self._start_s = min(self._start_s, time.monotonic() - time_s)
        screen = pygame.display.get_surface()
        assert screen is not None
        viewport = pygame.Rect((0, 0), size).fit(screen.get_rect())
        if viewport.width and viewport.height:
            resized = cv2.resize(image, viewport.size)
            screen.fill("black")
            screen.blit(pygame.image.frombuffer(resized.data, viewport.size, "RGB"), viewport)
            pygame.display.flip()

    def wait(self, duration_s: float) -> None:
        """Process window events for `duration_s` seconds, and at least once."""
        pygame, deadline_s = self._pygame, time.monotonic() + duration_s
        while True:
            for event in pygame.event.get():
                is_quit_key = event.type == pygame.KEYDOWN and event.key in (pygame.K_q, pygame.K_ESCAPE)
                if event.type == pygame.QUIT or is_quit_key:
                    return self._on_close()
            if (remaining_s := deadline_s - time.monotonic()) <= 0:
                return None
            time.sleep(min(remaining_s, POLL_INTERVAL_S))

    def close(self) -> None:
        """Close the window."""
        self._pygame.display.quit()
