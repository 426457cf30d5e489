"""`scribblecut apply`: label a folder or a stack from the work on a part of it."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from .batch import run_batch
from .folders import add_include_option
from .options import Subparsers, add_assist_option, say

if TYPE_CHECKING:
    from scribblecut.core.project.folder import Folder


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "apply",
        help="learn from the work on some of a folder's images, and label the others",
        description='Learn from every image or page that has strokes made with "everywhere", and '
        "save work for those on which you have done nothing. It is marked as not reviewed. "
        "Where there are no such strokes, --assist learns from the objects that you have drawn. A "
        "run that was stopped goes on where it was. In a stack, each object then has one id "
        "through its slices and through time.",
    )
    parser.add_argument("path", type=Path, metavar="FOLDER|STACK")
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
    from scribblecut.core.project.runs import Apply

    runs: list[Apply] = []

    def make(folder: "Folder", only: Path | None, model: str | None) -> Apply:
        runs.append(Apply(folder, only, model, options.along))
        return runs[0]

    status = run_batch(options, make)
    for image in runs[0].unnamed:
        say(f"{image} does not say what its pages are; --along slices or --along time links them")
    return status
