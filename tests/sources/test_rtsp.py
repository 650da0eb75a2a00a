import json
import select
import shutil
import signal
import socket
import socketserver
import ssl
import subprocess
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from video_helpers import (
    create_face_frames,
    get_column,
    read_rows,
    run_cli,
    start_cli,
    wait_until,
    write_video,
)

from lipe.sources import rtsp
from lipe.sources.base import SourceOptions
from lipe.sources.factory import open_source

PASSWORD = "s3cret"
SERVER_COMMAND = ["/usr/bin/python3", Path(__file__).parents[1] / "rtsp_server.py"]


class RtspServer:
    """GStreamer's RTSP server."""

    def __init__(self, video):
        self.video, self.port = video, "0"
        self.start()
        self.url = f"rtsp://driver:{PASSWORD}@127.0.0.1:{self.port}/cabin"

    def start(self):
        command = [*SERVER_COMMAND, self.video, self.port, "driver", PASSWORD]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.port = self.process.stdout.readline().strip()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


@pytest.fixture(scope="module")
def video(astronaut, tmp_path_factory):
    path = tmp_path_factory.mktemp("rtsp") / "cabin.mp4"
    return write_video(
        path, create_face_frames(astronaut, 20) * 20, options={"preset": "ultrafast", "crf": "20"}
    )


@pytest.fixture
def server(video):
    if not Path(SERVER_COMMAND[0]).exists() or not (server := RtspServer(video)).port:
        pytest.skip("needs GStreamer's RTSP server: see tests/rtsp_server.py")
    yield server
    server.kill()


def test_monitor_raises_not_working_and_reconnects_after_server_is_killed(server, tmp_path):
    def read_face_column():
        return "".join(row["face"] for row in read_rows(partial)) if partial.exists() else ""

    partial = tmp_path / "gaze.partial.csv"
    process = start_cli("monitor", server.url, "--gaze", tmp_path / "gaze.csv", stdout=subprocess.PIPE)
    try:
        wait_until(lambda: "11111" in read_face_column())
        server.kill()
        assert json.loads(process.stdout.readline())["event"] == "not_working"
        server.start()
        wait_until(lambda: read_face_column().endswith("11111"))
        process.send_signal(signal.SIGTERM)
        output, log = process.communicate(timeout=30)
    finally:
        process.kill()
    assert process.returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["gaze.csv"]
    assert (np.diff(get_column(read_rows(tmp_path / "gaze.csv"), "time_s")) > 0).all()
    assert all(message in log for message in ("is silent", "is back", "dropped"))
    assert PASSWORD not in output + log


def test_source_times_out_and_reconnects_after_server_is_suspended(server, monkeypatch):
    monkeypatch.setattr(rtsp, "READ_TIMEOUT_S", 1.5)
    with closing(open_source(server.url, SourceOptions(), print)) as source:
        frames = source.read_frames()

        server.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: next(frames).image is None and source.last_error)
        server.process.send_signal(signal.SIGCONT)
        wait_until(lambda: next(frames).image)


def test_connection_error_names_host_but_not_password(server, capfd):
    assert run_cli("run", server.url.replace(PASSWORD, f"{PASSWORD}x")) == 1
    assert run_cli("run", f"{server.url}/missing?password={PASSWORD}") == 1
    server.kill()
    assert run_cli("run", server.url) == 1
    lines = capfd.readouterr().err.splitlines()
    assert ["401" in lines[0], "404" in lines[1], "refused" in lines[2], len(lines)] == [True, True, True, 3]
    assert all(f"rtsp://127.0.0.1:{server.port}:" in line and PASSWORD not in line for line in lines)


def create_certificate(path, alternative_name):
    """Write a self-signed certificate to `path` and its key beside it."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=camera"
    files = ["-out", path, "-keyout", path.with_suffix(".key")]
    command = ["openssl", *options.split(), "-addext", f"subjectAltName={alternative_name}", *files]
    subprocess.run(command, check=True, capture_output=True)
    return path


@pytest.fixture
def start_tls_proxy(server):
    """Yield a function that puts TLS with a given certificate in front of `server`, and returns the URL."""
    proxies = []

    def start_proxy(certificate):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))

        def forward_connection(connection, *_):
            with (
                suppress(OSError),
                context.wrap_socket(connection, server_side=True) as client,
                socket.create_connection(("127.0.0.1", int(server.port))) as upstream,
            ):
                while True:
                    for readable in select.select([client, upstream], [], [])[0]:
                        if not (data := readable.recv(1 << 16)):
                            return
                        (upstream if readable is client else client).sendall(data)

        proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), forward_connection)
        proxy.daemon_threads = True
        Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        proxies.append(proxy)
        return f"rtsps://driver:{PASSWORD}@127.0.0.1:{proxy.server_address[1]}/cabin"

    yield start_proxy
    for proxy in proxies:
        proxy.shutdown()
        proxy.server_close()


def test_rtsps_stream_is_read_with_ca_file(start_tls_proxy, tmp_path):
    certificate = create_certificate(tmp_path / "camera.pem", "IP:127.0.0.1")
    url = start_tls_proxy(certificate)
    with closing(open_source(url, SourceOptions(ca_file=certificate), print)) as source:
        assert next(source.read_frames()).image.size == (320, 240)


@pytest.mark.parametrize("fault", ["no CA file", "other CA", "other host name"])
def test_rtsps_certificate_failure_is_named_without_password(start_tls_proxy, tmp_path, capfd, fault):
    name = "DNS:camera.invalid" if fault == "other host name" else "IP:127.0.0.1"
    certificate = create_certificate(tmp_path / "camera.pem", name)
    ca_file = create_certificate(tmp_path / "other.pem", name) if fault == "other CA" else certificate
    options = [] if fault == "no CA file" else ["--ca-file", ca_file]
    assert run_cli("run", start_tls_proxy(certificate), "-v", *options) == 1
    log = capfd.readouterr().err
    assert "TLS certificate was rejected" in log.splitlines()[-1]
    assert PASSWORD not in log


def test_invalid_ca_file_is_rejected_before_connecting(server, tmp_path, capfd):
    (tmp_path / "ca.pem").write_text("not a certificate")
    assert run_cli("run", server.url.replace("rtsp", "rtsps"), "--ca-file", tmp_path / "ca.pem") == 1
    assert "holds no PEM certificate (--ca-file)" in capfd.readouterr().err
