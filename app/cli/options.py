"""Options and messages that several subcommands share."""

import argparse
import logging
import sys
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from scribblecut.core.errors import InputError
from scribblecut.core.predictors.models import DEFAULT_FAMILY
from scribblecut.core.settings import DEFAULT_METHOD, METHODS, K, Settings

Subparsers: TypeAlias = "argparse._SubParsersAction[Any]"


class Parser(argparse.ArgumentParser):
    """An argument parser that reports a mistake in one line."""

    def error(self, message: str) -> NoReturn:
        say(f"{message} (see `{self.prog} --help`)")
        self.exit(2)


class ShowVersion(argparse.Action):
    """Prints the version. It is looked up only then, since that is slower than all the parsing."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("scribblecut", version("scribblecut"))
        parser.exit()


def printable(text: str, encoding: str = "utf-8") -> str:
    """Escape whatever in a name could break a line, steer the terminal or fail to be encoded."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return line.encode(encoding, "backslashreplace").decode(encoding)


def say(message: str) -> None:
    """Print one line on standard error."""
    print(f"scribblecut: {printable(message)}", file=sys.stderr)


def print_indented(lines: Iterable[str]) -> None:
    """Print lines that hold the user's names, such as counts by class, on standard output."""
    for line in lines:
        print(f"  {printable(line, sys.stdout.encoding or 'utf-8')}")


def show_progress(done: int, total: int) -> None:
    """Show a counter, on a terminal only. The next line that is printed replaces it."""
    if sys.stderr.isatty():
        print(
            f"{done} of {total}", end="\n" if done == total else "\r", file=sys.stderr, flush=True
        )


def show_steps() -> None:
    """On a terminal, print what this package, and no other, logs about its slow steps."""
    logger = logging.getLogger("scribblecut")
    if sys.stderr.isatty() and not logger.handlers:
        logger.addHandler(handler := logging.StreamHandler())
        handler.setFormatter(logging.Formatter("scribblecut: %(message)s"))
        logger.setLevel(logging.INFO)


def check_output(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse, before the work starts, a file that is one of `inputs` or has no folder to go in."""
    from scribblecut.core.io.atomic import refuse_overwriting

    refuse_overwriting(path, inputs)
    if not path.parent.is_dir():
        raise InputError(f"{path}: cannot be written (its folder does not exist)")


def add_assist_option(add: Callable[..., object], task: str = "predict the links") -> None:
    text = f"let {DEFAULT_FAMILY.title} {task}; a model's name or folder may follow"
    add("--assist", nargs="?", const=True, default=False, metavar="MODEL", help=text)


def add_settings_options(parser: argparse.ArgumentParser, *, method: bool = True) -> None:
    """Add the options for the fields of `Settings`. Each option is None unless it is given."""
    group = parser.add_argument_group("solver")
    add, switch = group.add_argument, argparse.BooleanOptionalAction
    if method:
        choices = ", ".join(METHODS)
        add("--method", choices=METHODS, metavar="NAME", help=f"{choices} ({DEFAULT_METHOD})")
    add("--k", type=float, help=f"superpixel size ({K.default:g})")
    add("--beta", type=float, help="strength of the strokes' links (the method's default)")
    add("--gamma", type=float, help="smoothness of the edge (the method's default)")
    add("--beta-ant", type=float, help="strength of cannot-links, if not that of --beta")
    add(
        "--elementwise",
        action=switch,
        help="multiply the links by the affinities, as the paper does",
    )
    add("--everywhere", action=switch, help="also select similar regions that touch no stroke")


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    """Return the fields of `Settings` for which an option was given."""
    given = {field.name: getattr(options, field.name, None) for field in fields(Settings)}
    return {name: value for name, value in given.items() if value is not None}
