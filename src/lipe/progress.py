"""Progress bars on standard error."""

import sys
import threading
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # A command that draws no bar starts without it.
    from tqdm import tqdm


def create_progress_bar(
    iterable: Iterable | None = None,
    *,
    unit: str,
    total: int | None = None,
    initial: int = 0,
    description: str | None = None,
    enabled: bool = True,
) -> tqdm:
    """Return a bar that is drawn only if `enabled` and standard error is a terminal, and erased when closed.

    `unit` is a plural noun such as "frames". `initial` is the count that an earlier run completed.
    """
    is_visible = enabled and sys.stderr is not None and sys.stderr.isatty()
    return _load_tqdm()(
        iterable, description, total, unit=f" {unit}", initial=initial, leave=False, disable=not is_visible
    )


def print_above_progress_bars(line: str) -> None:
    """Print `line` on standard error, and draw any bar again below it."""
    if "tqdm" in sys.modules:
        _load_tqdm().write(line, sys.stderr)
    else:
        sys.stderr.write(f"{line}\n")


@cache
def _load_tqdm() -> type[tqdm]:
    from tqdm import tqdm

    # The default lock is shared between processes, and starts one to track it.
    tqdm.set_lock(threading.RLock())
    return tqdm
