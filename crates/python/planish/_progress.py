"""Shows how far a long launch has come."""

from typing import TextIO

_SAVE_CURSOR, _RESTORE_CURSOR, _ERASE_TO_END = "\x1b7", "\x1b8", "\x1b[K"
_NO_WRAP, _WRAP = "\x1b[?7l", "\x1b[?7h"


class Progress:
    """It writes to the right of the cursor and leaves that in place, so it disturbs no line that is being written."""

    def __init__(self, stream: TextIO | None) -> None:
        self._terminal = stream if stream and stream.isatty() else None

    def __call__(self, kernel: str, done: int, total: int) -> None:
        if self._terminal:
            text = f" [{done}/{total} groups of {kernel}]" if done < total else ""
            self._terminal.write(f"{_SAVE_CURSOR}{_NO_WRAP}{text}{_ERASE_TO_END}{_WRAP}{_RESTORE_CURSOR}")
            self._terminal.flush()
