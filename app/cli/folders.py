"""Opening the folder that a subcommand works on, and saying which pictures are not its images."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scribblecut.core.errors import InputError

from .options import say

if TYPE_CHECKING:
    from scribblecut.core.project.folder import Folder


def add_include_option(parser: argparse.ArgumentParser) -> None:
    text = "from now on, take these left-out pictures for images, such as seg/ or '*_gt.png'"
    parser.add_argument("--include", action="append", default=[], metavar="GROUP", help=text)


def open_folder(path: Path, include: Sequence[str]) -> "Folder":
    """Open a folder, and say what it leaves out. The groups to `include` are remembered for it."""
    from scribblecut.core.project.folder import Folder

    folder = Folder(path)
    if include:
        known = {g.rstrip("/"): g for g in (*folder.contents.left_out, *folder.classes.included)}
        if unknown := [group for group in include if group.rstrip("/") not in known]:
            raise InputError(
                f"{unknown[0]} is not left out. {folder.contents.why_left_out}".strip()
            )
        groups = [known[group.rstrip("/")] for group in include]
        folder.classes.set_included([*folder.classes.included, *groups])
        folder = Folder(path)
    for notice in filter(None, [folder.notice, *folder.unused_work()]):
        say(notice)
    for group in list(folder.contents.left_out)[:1]:
        say(f"{folder.contents.why_left_out} --include {shlex.quote(group)} takes them in.")
    return folder
