"""Real-time driver monitoring: from gaze samples to zones and alerts. No images and no I/O."""
