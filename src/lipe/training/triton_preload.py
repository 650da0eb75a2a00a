"""A workaround for a symbol conflict between Triton and Mesa, which both contain LLVM."""

import importlib.util
import os
import sys


def preload_triton() -> None:
    """Import Triton, if it is installed, so that it binds to its own LLVM.

    PyTorch's optimizers and ONNX exporter import Triton. In a process that has rendered, a plain import binds
    to Mesa's globally loaded LLVM and crashes.
    """
    if hasattr(os, "RTLD_DEEPBIND") and importlib.util.find_spec("triton"):
        flags = sys.getdlopenflags()
        sys.setdlopenflags(flags | os.RTLD_DEEPBIND)
        try:
            importlib.import_module("triton")
        finally:
            sys.setdlopenflags(flags)
