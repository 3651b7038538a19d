"""Processes that run together, under one deadline, and never outlive their benchmark."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from typing import IO


class JobError(Exception):
    """A process failed or ran out of time; the message ends with what it last wrote."""


class Job:
    """A context manager: leaving it kills whatever still runs, children included."""

    def __init__(self) -> None:
        self._members: list[tuple[subprocess.Popen[bytes], IO[bytes], IO[bytes]]] = []
        self._files = contextlib.ExitStack()

    def __enter__(self) -> Job:
        return self

    def __exit__(self, *_: object) -> None:
        for process, _out, _err in self._members:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self._files.close()

    def start(self, command: Sequence[str], variables: Mapping[str, str] | None = None) -> None:
        """Starts a process with this one's environment plus `variables`."""
        out, err = (self._files.enter_context(tempfile.TemporaryFile()) for _ in range(2))
        environment = {**os.environ, **(variables or {})}
        try:
            # Where the scheduler groups by session, each process then gets its own share of the cores, as a host would.
            process = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
            )
        except OSError as error:
            raise JobError(f"cannot run {command[0]}: {error.strerror}") from error
        self._members.append((process, out, err))

    def wait(self, timeout_s: float, tick: Callable[[float], None] | None = None) -> None:
        """Returns once all have succeeded. `tick` is called about every 20 ms with the seconds gone by."""
        started = time.monotonic()
        while True:
            statuses = [process.poll() for process, _out, _err in self._members]
            for index, status in enumerate(statuses):
                if status:
                    raise JobError(f"process {index} ended with status {status}: {self.errors(index)[-1500:]}")
            if None not in statuses:
                return
            elapsed_s = time.monotonic() - started
            if elapsed_s > timeout_s:
                raise JobError(f"no end after {timeout_s:g} s: {self.errors(statuses.index(None))[-1500:]}")
            if tick:
                tick(elapsed_s)
            time.sleep(0.02)

    def process_ids(self) -> list[int]:
        return [process.pid for process, _out, _err in self._members]

    def output(self, index: int = 0) -> str:
        """What a process has written to standard output so far."""
        return _text(self._members[index][1])

    def errors(self, index: int = 0) -> str:
        """What a process has written to standard error so far."""
        return _text(self._members[index][2]).strip()


def _text(file: IO[bytes]) -> str:
    # The writer shares this descriptor's offset, so read without moving it.
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")


def two_cores() -> list[str]:
    """What to put before a command so that a larger machine gives the figures for two cores."""
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]


def run_main(main: Callable[[], int]) -> None:
    """Runs a benchmark so that SIGTERM and Ctrl-C unwind it, which removes its labs and processes."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        raise SystemExit(main())
    except KeyboardInterrupt:
        raise SystemExit(130) from None
