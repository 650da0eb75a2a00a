"""Offline analysis of a drive: glances, metrics and the HTML report."""
