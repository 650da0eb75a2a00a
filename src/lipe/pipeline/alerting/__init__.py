"""Outputs of an unattended monitor: the event log, clips, the alarm and the alert command."""
