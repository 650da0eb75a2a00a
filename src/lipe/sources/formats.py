"""The supported video formats: the one table for the decoder's allowlist and for file name suffixes.

Playlists and concatenation scripts are absent, so that a file cannot refer to other files or to the network.
"""

CONTAINER_FORMATS = {
    "mov": (".mp4", ".m4v", ".mov", ".3gp"),
    "matroska": (".mkv", ".webm"),
    "avi": (".avi",),
    "mpegts": (".ts", ".mts", ".m2ts"),
    "mpeg": (".mpg", ".mpeg", ".vob"),
    "flv": (".flv",),
    "asf": (".wmv", ".asf"),
    "ogg": (".ogv",),
    "mxf": (".mxf",),
    "nut": (".nut",),
    "ivf": (".ivf",),
    "dhav": (".dav",),
    "gif": (".gif",),
    "yuv4mpegpipe": (".y4m",),
}
"""File name suffixes by FFmpeg demuxer name, for formats with timestamps."""

ELEMENTARY_FORMATS = {
    "h264": (".h264", ".264"),
    "hevc": (".h265", ".265", ".hevc"),
    "obu": (".obu",),
    "m4v": (".m4v",),
    "mpegvideo": (".m2v",),
    "mjpeg": (".mjpeg", ".mjpg"),
    "jpeg_pipe": (".mjpeg", ".mjpg"),
}
"""The same for elementary streams, which have no container and no timestamps."""

VIDEO_FORMATS = CONTAINER_FORMATS | ELEMENTARY_FORMATS
VIDEO_SUFFIXES = frozenset(suffix for suffixes in VIDEO_FORMATS.values() for suffix in suffixes)
