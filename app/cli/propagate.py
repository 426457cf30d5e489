"""`scribblecut propagate`: carry objects through a stack or a folder of frames."""

import argparse
from functools import partial
from pathlib import Path

from .batch import run_batch
from .folders import add_include_option
from .options import Subparsers, add_assist_option


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "propagate",
        help="carry objects to the other pages or frames",
        description="Carry the objects from the pages that you have worked on to the others, and "
        "save them as not reviewed. Your own masks never change.",
    )
    parser.add_argument("path", type=Path, metavar="STACK|FOLDER")
    parser.add_argument(
        "--along",
        choices=("slices", "time", "both"),
        default="both",
        help="the axes of a hyperstack (both), or what the pages are in a file that does not say",
    )
    add_assist_option(parser.add_argument)
    add_include_option(parser)
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    from scribblecut.core.project.runs import Propagate

    return run_batch(options, partial(Propagate, along=options.along))
