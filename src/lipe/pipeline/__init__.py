"""Connects sources, the tracker and outputs."""
