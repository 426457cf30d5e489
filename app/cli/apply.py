"""`scribblecut apply`: label a folder or a stack from the work on a part of it."""

import argparse
from pathlib import Path

from .batch import run_batch
from .folders import add_include_option
from .options import Subparsers, add_assist_option


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "apply",
        help="learn from the work on some of a folder's images, and label the others",
        description='Learn from every image or page that has strokes made with "everywhere", and '
        "save work for those on which you have done nothing. It is marked as not reviewed. "
        "Where there are no such strokes, --assist learns from the objects that you have drawn. A "
        "run that was stopped goes on where it was.",
    )
    parser.add_argument("path", type=Path, metavar="FOLDER|STACK")
    add_assist_option(parser.add_argument)
    add_include_option(parser)
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    from scribblecut.core.project.runs import Apply

    return run_batch(options, Apply)
