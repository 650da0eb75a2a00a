"""Atomic and partial output files."""
