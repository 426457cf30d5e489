"""`scribblecut evaluate`: score methods against the truth masks of a data set."""

import argparse
from pathlib import Path

from scribblecut.core.errors import InputError
from scribblecut.core.evaluation.styles import STYLES
from scribblecut.core.settings import DEFAULT_METHOD, METHODS, Settings

from .options import (
    Subparsers,
    add_settings_options,
    check_output,
    given_settings,
    say,
    show_progress,
)


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "evaluate",
        help="score methods on a folder of images, strokes and truth masks",
        description="Print the mean (and variance) of error rate, F1, Jaccard and modified "
        "Hausdorff distance, and the median time. A bad file is named and skipped.",
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="holds images/, truth/ and perhaps strokes/")
    add(
        "--method",
        dest="methods",
        action="append",
        choices=(*METHODS, "all"),
        metavar="NAME",
        help=f"{', '.join(METHODS)} or all; may be repeated ({DEFAULT_METHOD})",
    )
    add("--sweep", type=_sweep, metavar="NAME=A,B,...", help="try these values of beta or gamma")
    add("--style", choices=STYLES, help="generate strokes of this style, even if there are some")
    add("--seed", type=_natural, default=0, help="of the generated strokes (0)")
    add("-o", "--output", type=Path, metavar="OUT.csv", help="write a row per image and method")
    add("--sheet", type=Path, metavar="OUT.jpg", help="draw the results, worst first")
    add("--jobs", type=_natural, metavar="N", help="processes to use (up to one for each core)")
    add_settings_options(parser, method=False)
    parser.set_defaults(run=_run)


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def _sweep(text: str) -> tuple[str, list[float]]:
    name, _, values = text.partition("=")
    expected = argparse.ArgumentTypeError(f"expected beta=A,B,... or gamma=A,B,..., not {text!r}")
    if name not in ("beta", "gamma"):
        raise expected
    try:
        return name, [float(value) for value in values.split(",")]
    except ValueError:
        raise expected from None


def _run(options: argparse.Namespace) -> int:
    from scribblecut.core.evaluation.cases import list_cases
    from scribblecut.core.evaluation.report import score_rows, summary, worst_first_sheet
    from scribblecut.core.evaluation.trials import Experiment, run_experiment
    from scribblecut.core.io.atomic import write_bytes
    from scribblecut.core.io.images.encoding import picture_file
    from scribblecut.core.io.spreadsheet import csv_bytes

    cases, trials = list_cases(options.folder), _trials(options)
    _check_outputs(options, [path for case in cases for path in case.files])
    if options.style or cases[0].strokes is None:
        say(f"generating strokes from the truth, in the style {options.style or STYLES[0]}")
    experiment = Experiment(trials, options.style, options.seed, bool(options.sheet))
    outcomes = []
    show_progress(0, len(cases))
    for done, outcome in enumerate(run_experiment(experiment, cases, options.jobs), 1):
        if isinstance(outcome, str):
            say(f"skipped {outcome}")
        else:
            outcomes.append(outcome)
        show_progress(done, len(cases))
    if not outcomes:
        raise InputError(f"{options.folder}: no image could be scored")
    print(f"Mean (variance) over {len(outcomes)} of {len(cases)} images, and median time\n")
    print(summary(trials, outcomes))
    if options.output:
        write_bytes(options.output, csv_bytes(score_rows(trials, outcomes)))
    if options.sheet:
        write_bytes(options.sheet, picture_file(options.sheet, worst_first_sheet(trials, outcomes)))
    return 0


def _trials(options: argparse.Namespace) -> tuple[Settings, ...]:
    from scribblecut.core.evaluation.trials import swept

    names = options.methods or [DEFAULT_METHOD]
    methods = METHODS if "all" in names else dict.fromkeys(names)
    chosen = [Settings(method, **given_settings(options)) for method in methods]
    if not options.sweep:
        return tuple(chosen)
    return tuple(trial for settings in chosen for trial in swept(settings, *options.sweep))


def _check_outputs(options: argparse.Namespace, inputs: list[Path]) -> None:
    from scribblecut.core.cutout.overlay import OVERLAY_SUFFIXES
    from scribblecut.core.io.atomic import require_suffix

    for path, kind, suffixes in (
        (options.output, "table of scores", (".csv",)),
        (options.sheet, "contact sheet", OVERLAY_SUFFIXES),
    ):
        if path:
            require_suffix(path, kind, suffixes)
            check_output(path, inputs)
