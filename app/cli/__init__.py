"""The command line. Each subcommand imports its machinery only once it runs."""

import argparse
import gc
import signal
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from scribblecut.core.errors import InputError

from . import apply, cluster, evaluate, export, import_, propagate, segment
from .options import Parser, ShowVersion, say, show_steps
from .signals import StopSignals

_SUBCOMMANDS = (segment, apply, propagate, import_, export, evaluate, cluster)
_SIGNALLED = 128  # a shell reports this plus the number of the signal that stopped a command
_ALLOCATIONS = 20_000  # between garbage collections; Python's 700 slows numba's loading by a fifth


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand or open the window, and return the exit status."""
    arguments, signals = list(sys.argv[1:] if arguments is None else arguments), StopSignals()
    try:
        if _asks_for_window(arguments):
            from ..window.launch import launch

            return launch(Path(arguments[0]) if arguments else None)
        options = _parser().parse_args(arguments, argparse.Namespace(signals=signals))
        show_steps()
        gc.set_threshold(_ALLOCATIONS)
        with signals, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")  # odd metadata in files that open well
            status: int = options.run(options)
        return status
    except InputError as error:
        say(str(error))
    except MemoryError:
        say("there is not enough memory for this input")
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return _SIGNALLED + (signals.received or signal.SIGINT)
    return 1


def _asks_for_window(arguments: list[str]) -> bool:
    """Tell whether there is no argument, or just one that is no subcommand, option or typo."""
    if len(arguments) != 1:
        return not arguments
    (first,) = arguments
    names = [module.__name__.rpartition(".")[2].rstrip("_") for module in _SUBCOMMANDS]
    if first in names or first.startswith("-"):
        return False
    return not first.isalpha() or Path(first).exists()


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="scribblecut",
        usage="scribblecut [IMAGE | FOLDER]\n       scribblecut COMMAND ...",
        description="Cut objects out of images with a few strokes. With no command, open the "
        "window, on an image or a folder if one is given.",
    )
    parser.add_argument("--version", action=ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(prog="scribblecut", metavar="COMMAND", required=True)
    for module in _SUBCOMMANDS:
        module.add_parser(commands)
    return parser
