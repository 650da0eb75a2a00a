"""From landmarks and eye patches to a gaze direction."""
