"""Frame sources: video files, images and cameras."""
