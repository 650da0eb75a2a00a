"""The overlay, the video writer and the window."""
