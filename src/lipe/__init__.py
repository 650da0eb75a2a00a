"""LIPE V2: gaze estimation and driver monitoring on an ordinary CPU."""

TYPE_CHECKING = False  # Importing `typing` would delay the command's Ctrl-C handler.

if TYPE_CHECKING:
    from lipe.camera import Camera
    from lipe.driver.monitor import Event, Monitor
    from lipe.driver.road import Road
    from lipe.driver.rules import Rules
    from lipe.driver.sample import Sample
    from lipe.driver.zones import Zone
    from lipe.errors import LipeError
    from lipe.gaze.calibration import Look
    from lipe.gaze.profile import Profile
    from lipe.gaze.tracker import Tracker
    from lipe.results import Gaze, HeadPose

__version__ = "0.2.0"  # The build reads the package version from this line.

__all__ = [
    "Camera",
    "Event",
    "Gaze",
    "HeadPose",
    "LipeError",
    "Look",
    "Monitor",
    "Profile",
    "Road",
    "Rules",
    "Sample",
    "Tracker",
    "Zone",
]

_MODULE_BY_EXPORT = {
    "Camera": "lipe.camera",
    "Event": "lipe.driver.monitor",
    "Gaze": "lipe.results",
    "HeadPose": "lipe.results",
    "LipeError": "lipe.errors",
    "Look": "lipe.gaze.calibration",
    "Monitor": "lipe.driver.monitor",
    "Profile": "lipe.gaze.profile",
    "Road": "lipe.driver.road",
    "Rules": "lipe.driver.rules",
    "Sample": "lipe.driver.sample",
    "Tracker": "lipe.gaze.tracker",
    "Zone": "lipe.driver.zones",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import an export on first use, so that the command handles Ctrl-C before NumPy and LiteRT load."""
        if name not in _MODULE_BY_EXPORT:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import importlib

        globals()[name] = value = getattr(importlib.import_module(_MODULE_BY_EXPORT[name]), name)
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
