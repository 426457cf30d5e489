"""`scribblecut cluster`: fill in the empty labels of a table."""

import argparse
import logging
from pathlib import Path

from .options import Subparsers, check_output, say

_NAMED = 12  # the most columns that the report names
_SLOW_BYTES = 2 * 10**6  # a larger table takes over a second, so its steps are announced


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "cluster",
        help="fill in the empty labels of a table",
        description="Label every row of a CSV table from the few that are labelled already.",
    )
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE.csv")
    add("--label-column", required=True, metavar="NAME", help="the column with some labels in it")
    add("-o", "--output", required=True, type=Path, metavar="OUT.csv", help="the filled table")
    add("--clusters", type=int, metavar="N", help="how many, if some have no labelled row")
    for option, text in (
        ("--features", "the columns to compare (all numbers but identifiers and dates)"),
        ("--ignore", "columns to leave out"),
        ("--keep", "columns to compare although they look like identifiers or dates"),
    ):
        add(option, nargs="+", action="extend", default=[], metavar="NAME", help=text)
    add("--exact-labels", action="store_true", help="Oak and oak are two classes")
    add("--decimal", choices=(".", ","), metavar="MARK", help=". or , where the table is unclear")
    add("--no-header", action="store_true", help="the columns have no names, so number them from 1")
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    from scribblecut.core.io.atomic import write_bytes
    from scribblecut.core.tables.columns import read_features
    from scribblecut.core.tables.filling import fill_labels
    from scribblecut.core.tables.sheet import read_sheet

    check_output(options.output, [options.table])
    level = logging.INFO if options.table.stat().st_size > _SLOW_BYTES else logging.DEBUG
    logger = logging.getLogger(__name__)
    logger.log(level, "reading the table")
    sheet = read_sheet(options.table, options.label_column, header=not options.no_header)
    features = read_features(sheet, options.features, options.ignore, options.decimal, options.keep)
    logger.log(level, "comparing %d rows by %d columns", *features.values.shape)
    filling = fill_labels(sheet, features, options.clusters, exact=options.exact_labels)
    write_bytes(options.output, sheet.with_labels(filling.labels))
    further = len(features.names) - _NAMED
    more = f" and {further} more" if further > 0 else ""
    say(f"columns compared: {', '.join(features.names[:_NAMED])}{more}")
    if features.left_out:
        say(f"columns left out: {', '.join(features.left_out)}")
    if filling.respelt:
        pairs = ", ".join(f"{rare!r} as {usual!r}" for rare, usual in filling.respelt.items())
        say(f"labels read as another spelling: {pairs} (--exact-labels keeps them apart)")
    if sheet.summaries:
        say(f"{_rows(len(sheet.summaries))} of totals stayed unlabelled")
    if filling.incomplete:
        say(f"{_rows(filling.incomplete)} with a missing value stayed unlabelled")
    if filling.unused:
        say(f"{_rows(filling.unused)} with a label and a missing value did not guide the others")
    counts = ", ".join(f"{count} as {name}" for name, count in filling.counts.items())
    say(f"labelled {_rows(len(filling.labels))}: {counts}")
    return 0


def _rows(count: int) -> str:
    return f"{count} row{'s' * (count != 1)}"
