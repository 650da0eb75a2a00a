"""Outputs whose failure does not end a run."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from lipe.errors import OutputError

type OutputErrorHandler = Callable[[OSError | OutputError], None]


@contextmanager
def isolate_output[**Parameters](
    output: AbstractContextManager[Callable[Parameters, None]], on_error: OutputErrorHandler | None
) -> Iterator[Callable[Parameters, None]]:
    """Yield the write function of `output`. If a write fails, close `output`, call `on_error` and stop writing.

    `output` sees the exception, so it keeps its partial file. If `on_error` is None, the exception propagates.
    """
    if on_error is None:
        with output as write:
            yield write
        return
    has_failed = False

    def write_until_error(*args: Parameters.args, **kwargs: Parameters.kwargs) -> None:
        nonlocal has_failed
        if has_failed:
            return
        try:
            write(*args, **kwargs)
        except OSError as error:
            has_failed = True
            on_error(error)
            with suppress(OSError), stack.pop_all():
                raise

    with ExitStack() as stack:
        write = stack.enter_context(output)
        yield write_until_error
        try:
            stack.close()
        except (OSError, OutputError) as error:
            on_error(error)
