"""`scribblecut export`: a folder's saved work as a dataset or a table."""

import argparse
from pathlib import Path

from scribblecut.core.io.datasets.formats import export_formats

from .cutout_options import add_cutout_options, given_cutout_options
from .folders import add_include_option, open_folder
from .options import Subparsers, print_indented, say, show_progress


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "export",
        help="write a folder's saved work as a dataset, a table or cut-outs",
        description="Write the masks that are saved in a folder. Skipped images are listed.",
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER")
    formats = export_formats()
    titles = "; ".join(f"{name}: {writes.title}" for name, writes in formats.items())
    splitting = ", ".join(name for name, writes in formats.items() if writes.splits)
    add("--format", required=True, choices=formats, help=titles)
    add(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="OUT",
        help="a folder or, for a table, a .csv file",
    )
    add("--only-done", action="store_true", help="skip images that are not marked as done")
    add("--allow-changed", action="store_true", help="keep images that changed since their work")
    add(
        "--split-touching",
        action=argparse.BooleanOptionalAction,
        help="in work made with --everywhere, split clumps into regions (as each was saved)",
    )
    add(
        "--val",
        type=float,
        metavar="SHARE",
        help=f"for {splitting}: set about this share apart for validation, such as 0.2; "
        "a split that the images came with is kept, unless this is 0",
    )
    add("--seed", type=int, default=0, help="another seed gives another split (0)")
    add("--polygons", action="store_true", help="for coco: write polygons in place of RLE")
    add(
        "--tolerance",
        type=float,
        default=0,
        metavar="PIXELS",
        help="for coco and yolo: simplify the polygons, moving no edge further than this (0)",
    )
    add_to_group = add_cutout_options(parser)
    add_to_group(
        "--type", choices=("png", "webp", "jpg"), default="png", help="the files' type (png)"
    )
    add_include_option(parser)
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    from scribblecut.core.project.export import export_folder

    folder = open_folder(options.folder, options.include)
    report = export_folder(
        folder,
        options.format,
        options.output,
        show_progress,
        only_done=options.only_done,
        allow_changed=options.allow_changed,
        split_touching=options.split_touching,
        validation=options.val,
        seed=options.seed,
        cutouts=given_cutout_options(options, f".{options.type}"),
        polygons=options.polygons,
        tolerance=options.tolerance,
    )
    for reason in report.skipped:
        say(f"skipped {reason}")
    if not report.exported:
        say(f"{options.folder}: no image in it has work to export")
        return 1
    print(report.summary)
    print_indented(report.class_counts)
    for warning in report.warnings:
        say(warning)
    return 0
