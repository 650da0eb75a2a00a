import pytest

from lipe.filesystem.urls import redact_url, redact_urls_in_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rtsp://a:b@cam:554/x?pw=c: no answer", "rtsp://cam:554: no answer"),
        ("/home/rtsp:/a:b c@cam/x is missing", "/home/rtsp://cam is missing"),
        ("invalid choice: 'rtsp://cam/x?pw=a@b'", "invalid choice: 'rtsp://...'"),
        ("must start with rtsp:// or rtsps://", None),
        ("cannot reach tcp://head:8786: timed out", None),
        ("C:/videos/a@b.mp4 and file:/videos/a.mp4", None),
    ],
)
def test_redact_urls_in_text_keeps_only_scheme_and_host(text, expected):
    assert redact_urls_in_text(text) == (expected or text)


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://me:s3cret@cam/x",
        "rtsp://me:a@s3cret@cam",
        "rtsp://me:s3cret/#?@cam/x",
        "rtsp://cam/user=me&password=s3cret",
        "rtsp://cam?password=a@s3cret",
        "rtsp:/me:s3cret@cam",
    ],
)
def test_redact_url_removes_password_in_any_position(url):
    assert redact_url(url) in ("rtsp://cam", "rtsp://...")
