"""Pixel sampling, orientation and image files."""
