"""Runs the commands of a check, within limits."""

import os
import re
import shlex
import signal
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, Popen
from typing import IO

Command = Sequence[str | Path]


class Failure(Exception):
    """A step went wrong; the text says which and how."""


@dataclass
class Done:
    #: The exit status, or minus the signal that ended it.
    code: int
    output: bytes
    errors: str
    timed_out: bool
    cpu_seconds: float
    peak_mib: float

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace")

    @property
    def ending(self) -> str:
        if self.timed_out:
            return "timed out"
        return f"exit {self.code}" if self.code >= 0 else signal.Signals(-self.code).name


def words(command: str) -> list[str]:
    """A command from an option. Paths in it are made absolute, so that it runs from any folder."""
    return [os.path.abspath(word) if "/" in word and os.path.exists(word) else word for word in shlex.split(command)]


def feed(pipe: IO[bytes], data: bytes) -> None:
    with suppress(BrokenPipeError), pipe:
        pipe.write(data)


def attempt(
    command: Command,
    cwd: Path | None = None,
    limit: int | None = 900,
    *,
    given: str | bytes = b"",
    env: Mapping[str, str] | None = None,
    memory_mib: int | None = None,
) -> Done:
    """The limit is in CPU seconds, so that a busy machine causes no time-out. With one, the stack has 8 MiB."""
    if limit:
        memory = [f"--data={memory_mib << 20}"] if memory_mib else []
        command = ["prlimit", f"--cpu={limit}:{limit + 1}", "--core=0", f"--stack={8 << 20}:", *memory, *command]
    with tempfile.TemporaryFile() as errors:
        child = Popen(command, cwd=cwd, env=env, stdin=PIPE, stdout=PIPE, stderr=errors)
        assert child.stdin and child.stdout
        threading.Thread(target=feed, args=(child.stdin, given.encode() if isinstance(given, str) else given)).start()
        # For a process that waits without using the CPU.
        deadlock = threading.Timer(30 + 10 * (limit or 900), os.kill, (child.pid, signal.SIGKILL))
        deadlock.daemon = True
        deadlock.start()
        with child.stdout:
            output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        expired = deadlock.finished.is_set()
        deadlock.cancel()
        child.returncode = code = os.waitstatus_to_exitcode(status)
        cpu = usage.ru_utime + usage.ru_stime
        timed_out = bool(code) and (expired or code == -signal.SIGXCPU or cpu >= (limit or float("inf")))
        errors.seek(0)
        return Done(code, output, errors.read().decode(errors="replace"), timed_out, cpu, usage.ru_maxrss / 1024)


def run(
    step: str, command: Command, cwd: Path | None = None, limit: int | None = 900, given: str | bytes = b""
) -> Done:
    """Raises a Failure that starts with the step's name, unless the command succeeds."""
    done = attempt(command, cwd, limit, given=given)
    if done.code:
        lines = (done.errors.strip() or done.text.strip()).splitlines()
        is_error = re.compile("error:|ERROR|panicked|undefined reference").search
        first = next((number for number, line in enumerate(lines) if is_error(line)), -8)
        raise Failure(f"{step}: {done.ending}: " + "\n".join(line[:300] for line in lines[first:][:8]))
    return done
