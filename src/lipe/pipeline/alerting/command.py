"""A user's program that runs at the start of each alert."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from functools import partial

from lipe.errors import ConfigurationError, DependencyError, WarningHandler
from lipe.pipeline.alerting.records import AlertRecord, encode_record
from lipe.pipeline.alerting.worker import BackgroundWorker

MAX_RUNNING = 4
MAX_QUEUED = 1000
TIMEOUT_S = 30.0
CLOSE_TIMEOUT_S = 5.0
STANDARD_ERROR_DESCRIPTOR = 2


class AlertCommand:
    """Runs `command` without a shell, with a record on its standard input.

    `command` is a program's path, or a program and its arguments with shell-style quoting.

    Raises:
        ConfigurationError: `command` cannot be parsed, or its program is not executable.
    """

    def __init__(self, command: str, on_warning: WarningHandler) -> None:
        try:
            self._arguments = (
                [command] if shutil.which(command) else shlex.split(command, posix=os.name == "posix")
            )
        except ValueError as error:
            raise ConfigurationError(f"cannot parse the alert command: {error}") from None
        program = self._arguments[0] if self._arguments else ""
        if not shutil.which(program):
            raise ConfigurationError(f"the alert command {program!r} is not an executable program")
        self._worker = BackgroundWorker(f"the alert command {program}", on_warning, MAX_QUEUED, MAX_RUNNING)

    def submit(self, record: AlertRecord) -> None:
        """Queue one run and return at once."""
        if not self._worker.submit(partial(self._run_program, encode_record(record))):
            self._worker.warn(f"{MAX_QUEUED} alerts are queued, so further alerts are not passed to it")

    def close(self) -> None:
        """Wait up to `CLOSE_TIMEOUT_S` for the queued runs. A program that is still running is left to finish."""
        self._worker.close(CLOSE_TIMEOUT_S)

    def _run_program(self, line: bytes) -> None:
        # Its output must not mix with the events on standard output. Its own session shields it from Ctrl-C.
        with subprocess.Popen(
            self._arguments, stdin=subprocess.PIPE, stdout=STANDARD_ERROR_DESCRIPTOR, start_new_session=True
        ) as process:
            try:
                process.communicate(line, TIMEOUT_S)
            except subprocess.TimeoutExpired:
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)
                raise DependencyError(f"killed after {TIMEOUT_S:g} s") from None
        if process.returncode:
            raise DependencyError(f"exit status {process.returncode}")
