"""From pixels to 478 landmarks and a head pose."""
