"""`python -m planish --gpu CPU script.py`: runs a script or a module as Python would, with a simulated GPU."""

import argparse
import importlib.util
import os
import runpy
import sys
from types import TracebackType

from . import _options
from ._errors import Error
from ._report import summary, trim
from ._use import use


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m planish",
        usage="%(prog)s --gpu CPU [options] (script.py | -m module) [arguments]",
        description="Run a program with a simulated GPU for PyTorch, Triton and tinygrad.",
        allow_abbrev=False,
    )
    parser.add_argument("--gpu", metavar="CPU", required=True, help="the processor to simulate, such as gfx942")
    for name, option in _options.OPTIONS.items():
        parser.add_argument(f"--{name}", default=None, **option)
    parser.add_argument("--quiet", action="store_true", help="print no summary")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="what to run, and its arguments")
    return parser


def _run(program: list[str], is_module: bool) -> None:
    sys.argv = program
    if is_module:
        runpy.run_module(program[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(program[0], run_name="__main__")


def _from_the_program(traceback: TracebackType | None) -> TracebackType | None:
    while traceback and any(traceback.tb_frame.f_globals is ours for ours in (globals(), vars(runpy))):
        traceback = traceback.tb_next
    return traceback


def main() -> int | str | None:
    parser = _parser()
    arguments = parser.parse_args()
    options, program = _options.given(arguments), arguments.program
    if not program:
        parser.error("name a script, or a module with -m")
    if arguments.is_module:
        if not importlib.util.find_spec(program[0].partition(".")[0]):
            parser.error(f"there is no module named {program[0]!r}")
    elif not (os.path.isfile(program[0]) or os.path.isdir(program[0])):
        parser.error(f"there is no file named {program[0]!r}")
    elif not sys.flags.safe_path:
        # Python puts a script's folder where it has put the current one for us.
        first = sys.path.index(os.getcwd()) if os.getcwd() in sys.path else 0
        sys.path[first] = os.path.dirname(os.path.realpath(program[0]))
    try:
        session = use(arguments.gpu, **_options.keywords(options))
    except Error as error:
        parser.error(str(error))

    status: int | str | None = None
    try:
        _run(program, arguments.is_module)
    except SystemExit as request:
        status = request.code
    except KeyboardInterrupt as interrupt:
        trim(interrupt)
        raise
    except Exception as error:  # noqa: BLE001 (It is reported as Python would, before the summary.)
        error.__traceback__ = _from_the_program(error.__traceback__)
        trim(error)
        sys.excepthook(type(error), error, error.__traceback__)
        status = 1
    finally:
        if not arguments.quiet:
            sys.stdout.flush()
            print(*summary(session, options.get("kernels")), sep="\n", file=sys.stderr)
    return status or int(bool(session.differences))


if __name__ == "__main__":
    sys.exit(main())
