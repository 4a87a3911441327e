import warnings


class Error(Exception):
    """The base of planish's exceptions."""


class CompileError(Error):
    """The input or a flag is wrong, or is not supported. `line` and `column` count from 1, if the fault has a place."""

    def __init__(self, message: str, line: int | None = None, column: int | None = None, text: str = "") -> None:
        super().__init__(message, line, column, text)
        self.message, self.line, self.column, self.text = message, line, column, text

    def __str__(self) -> str:
        return self.message if self.line is None else f"{self.line}:{self.column}: {self.message}\n{self.text}"


class InternalError(Error):
    """A bug in planish."""


class LaunchError(Error):
    """The code object is damaged, or the launch does not fit the kernel."""


class KernelFault(Error):
    """A running kernel broke a rule of the hardware. No array has changed.

    `rule` is a name in `planish.RULES`, unless no launch can go on past the fault. `file` and `line` are the kernel's.
    """

    def __init__(self, message: str, rule: str | None = None, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message, rule, file, line)
        self.message, self.rule, self.file, self.line = message, rule, file, line

    def __str__(self) -> str:
        return self.message


class PlanishWarning(UserWarning):
    """Something that did not stop a compile or a run."""


def warn(messages: list[str]) -> None:
    """Blame the line that called the package."""
    for message in messages:
        warnings.warn(message, PlanishWarning, stacklevel=3)
