"""Serve an H.264 MP4 over RTSP on loopback: FILE PORT USER PASSWORD. Prints the bound port.

It runs on the system's Python, with Debian's python3-gi, gir1.2-gst-rtsp-server-1.0 and
gstreamer1.0-plugins-good.
"""

import sys

import gi

gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

video, port, user, password = sys.argv[1:]
Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(f'( filesrc location="{video}" ! qtdemux ! rtph264pay name=pay0 pt=96 )')
permissions = GstRtspServer.RTSPPermissions()
for permission in "media.factory.access", "media.factory.construct":
    permissions.add_permission_for_role("viewer", permission, True)
factory.set_permissions(permissions)
token = GstRtspServer.RTSPToken()
token.set_string("media.factory.role", "viewer")
auth = GstRtspServer.RTSPAuth()
auth.add_basic(GstRtspServer.RTSPAuth.make_basic(user, password), token)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
server.set_auth(auth)
server.get_mount_points().add_factory("/cabin", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
