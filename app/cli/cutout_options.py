"""The options of a cut-out, which `segment` and `export` share."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scribblecut.core.cutout.layout import CutoutOptions
    from scribblecut.core.image.palette import Colour


def add_cutout_options(parser: argparse.ArgumentParser) -> Callable[..., object]:
    """Add the cut-out's options as a group, and return the function that adds to that group."""
    add = parser.add_argument_group("cut-out").add_argument
    add("--edges", choices=("automatic", "hard", "soft"), help="the kind of edge (as saved)")
    add("--feather", type=float, metavar="PIXELS", help="blur the edge over this width (as saved)")
    add("--grow", type=int, metavar="PIXELS", help="grow the cut-out, or shrink it (as saved)")
    add("--each-object", action="store_true", help="write each visible object as NAME-ID")
    add(
        "--background",
        type=_colour,
        metavar="COLOUR",
        help="such as white or '#f4f0e8' (transparent, or white in a JPEG)",
    )
    add("--crop", action="store_true", help="crop the cut-out to the objects")
    add("--margin", type=int, default=0, metavar="PIXELS", help="crop, and leave this on each side")
    add(
        "--canvas",
        type=_size,
        metavar="WIDTHxHEIGHT",
        help="centre the objects on a canvas of this size, reduced if they do not fit",
    )
    return add


def given_cutout_options(options: argparse.Namespace, suffix: str = ".png") -> "CutoutOptions":
    """Return the cut-out options that were given, or raise InputError if one is out of range."""
    from scribblecut.core.cutout.layout import CutoutOptions, Layout
    from scribblecut.core.masks.edges import EdgeKind

    kind = options.edges and EdgeKind(options.edges)
    edges = {"kind": kind, "feather": options.feather, "grow": options.grow}
    return CutoutOptions(
        Layout(options.background, options.crop, options.margin, options.canvas),
        options.each_object,
        suffix,
        {name: value for name, value in edges.items() if value is not None},
    )


def _colour(text: str) -> "Colour | None":
    from PIL import ImageColor

    if text == "transparent":
        return None
    try:
        red, green, blue = ImageColor.getrgb(text)  # type: ignore[misc]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is no opaque colour's name or #RRGGBB"
        ) from None
    return red, green, blue


def _size(text: str) -> tuple[int, int]:
    try:
        width, height = map(int, text.lower().replace("×", "x").split("x"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no size such as 2000x2000") from None
    return width, height
