"""Process-wide settings. Entry points apply them; library code never does."""

import logging
import os

ENVIRONMENT_DEFAULTS = {
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",  # pygame prints a banner on standard output
    "SDL_NO_SIGNAL_HANDLERS": "1",  # SDL would replace the SIGINT and SIGTERM handlers
    "LP_NUM_THREADS": "0",  # Mesa's rasterizer threads cost more than they save at the renderer's sizes
}


def configure_process(thread_count: int = 1, *, uses_video: bool = True) -> None:
    """Configure OpenCV, FFmpeg and the environment for a command or a worker process.

    Call it before any source is opened: changing OpenCV's thread count can crash a thread that is inside
    OpenCV. A repeated call with the same arguments changes nothing.

    Args:
        thread_count: Size of OpenCV's thread pool. With 1, OpenCV runs on the calling thread.
        uses_video: Whether the process may decode video. If false, FFmpeg is not loaded.
    """
    import cv2

    for name, value in ENVIRONMENT_DEFAULTS.items():
        os.environ.setdefault(name, value)
    if cv2.getNumThreads() != thread_count:
        cv2.setNumThreads(thread_count)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    if uses_video:
        _configure_ffmpeg_logging()


def limit_blas_threads() -> None:
    """Keep OpenBLAS from starting threads, which spin after each call. Call it before NumPy or OpenCV loads."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def configure_window_environment() -> None:
    """Prepare for opening a window. This is separate because audio servers read the same variable."""
    os.environ.setdefault("XDG_RUNTIME_DIR", "/nonexistent")  # libwayland prints an error if it is unset


def _configure_ffmpeg_logging() -> None:
    """Enable FFmpeg's error log for capture, and disable its output, which can contain a URL's password.

    Some demuxers report skipped data only in this log, so corruption detection depends on it.
    """
    import av.logging

    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    ffmpeg_logger = logging.getLogger("libav")
    ffmpeg_logger.handlers = [logging.NullHandler()]
    ffmpeg_logger.propagate = False
