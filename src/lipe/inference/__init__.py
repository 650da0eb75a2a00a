"""LiteRT inference on the CPU and the GPU."""
