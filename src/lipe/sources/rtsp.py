"""RTSP streams, with or without TLS."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

import av
import av.logging

from lipe.errors import DependencyError, InputError, WarningHandler
from lipe.filesystem.urls import redact_url, redact_urls_in_text
from lipe.sources.base import OptionError, SourceOptions
from lipe.sources.decoder import Decoder, open_container
from lipe.sources.live import LiveImages, LiveSource, decode_live_images

logger = logging.getLogger(__name__)

READ_TIMEOUT_S = 5.0
RTSP_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # UDP loses packets
    "allowed_media_types": "video",
    "fpsprobesize": "0",  # probing the frame rate only delays the first frames
    "tls_verify": "1",
}


def open_rtsp_stream(url: str, options: SourceOptions, on_warning: WarningHandler) -> LiveSource:
    """Open an `rtsp://` or `rtsps://` URL.

    Raises:
        InputError: The URL has another scheme.
        OptionError: `options.ca_file` holds no certificate.
        DependencyError: The first connection fails.
    """
    name = redact_url(url)
    scheme, _, remainder = url.partition("://")
    if scheme.lower() not in ("rtsp", "rtsps"):
        raise InputError(f"cannot read {name}: a stream's URL must start with rtsp:// or rtsps://")
    ffmpeg_options = dict(RTSP_OPTIONS)
    if options.ca_file is not None:
        _validate_ca_file(options.ca_file)
        ffmpeg_options["ca_file"] = str(options.ca_file)
    options = replace(options, thread_count=1)  # Each further decoder thread adds a frame of latency.
    connect = partial(_receive_images, f"{scheme.lower()}://{remainder}", ffmpeg_options, options)
    return LiveSource(name, connect, options, on_warning)


def _validate_ca_file(path: Path) -> None:
    """FFmpeg only logs an unreadable CA file, and then reports the server's certificate as invalid."""
    import ssl

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise OptionError(f"cannot use {path} as a CA file: {cause}", "ca-file") from None


def _receive_images(url: str, ffmpeg_options: dict[str, str], options: SourceOptions) -> LiveImages:
    log: list[tuple[int, str, str]] = []
    try:
        with av.logging.Capture() as log:
            container = open_container(url, ffmpeg_options, READ_TIMEOUT_S)
        yield from decode_live_images(Decoder(container, "the stream", options))
    except av.FFmpegError as error:  # Its full text contains the URL.
        raise DependencyError(_describe_failure(error, log)) from None


def _describe_failure(error: av.FFmpegError, log: list[tuple[int, str, str]]) -> str:
    messages = [(log_source, redact_urls_in_text(message.strip())) for _, log_source, message in log]
    for log_source, message in messages:
        logger.debug("FFmpeg %s: %s", log_source, message)
    if isinstance(error, av.ExitError):
        return f"no response within {READ_TIMEOUT_S:g} s"
    tls_messages = "; ".join(message for log_source, message in messages if log_source == "tls")
    if "certificate" in tls_messages.lower():
        return (
            f"the server's TLS certificate was rejected ({tls_messages}): check the CA file and the host name"
        )
    return f"TLS failed ({tls_messages})" if tls_messages else str(error.strerror)
