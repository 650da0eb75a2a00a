"""A renderer of synthetic drivers with exact labels."""
