"""The options of `scribblecut segment`."""

import argparse
from pathlib import Path

from .cutout_options import add_cutout_options
from .options import Subparsers, add_assist_option, add_settings_options


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "segment",
        help="make one image's mask, cut-out or overlay",
        description="Make an image's mask from a stroke picture, or from the work saved for it.",
    )
    switch = argparse.BooleanOptionalAction
    parser.add_argument("image", type=Path, metavar="IMAGE")
    add = parser.add_argument_group("input").add_argument
    add(
        "--strokes",
        type=Path,
        metavar="STROKES.png",
        help="green is the object and red the background; blue, yellow, magenta and cyan are "
        "objects 2 to 5 (the saved work)",
    )
    add(
        "--prior", type=Path, metavar="MASK.png", help="an existing mask for the strokes to correct"
    )
    add("--page", type=int, help="the page of a stack, from 1")
    add("--allow-changed", action="store_true", help="use saved work though the image has changed")
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", type=Path, metavar="MASK.png", help="the mask")
    add("--save", action="store_true", help="save the work beside the image, as the window does")
    add("--class", dest="class_name", metavar="NAME", help="the class of the saved objects")
    add("--done", action="store_true", help="mark the saved work as done")
    add("--overlay", type=Path, metavar="OUT.png", help="the image with the objects tinted")
    add("--cutout", type=Path, metavar="OUT.png", help="the visible objects; PNG, WebP or JPEG")
    add_cutout_options(parser)
    add_settings_options(parser)
    add = parser.add_argument_group("result").add_argument
    add_assist_option(add)
    add("--fill-holes", action=switch, help="fill holes that hold no background stroke")
    add("--remove-specks", action=switch, help="remove small parts that hold no stroke")
    add(
        "--split-touching", action=switch, help="with --everywhere and --save, measure clumps apart"
    )
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    from .segment_job import run

    return run(options)
