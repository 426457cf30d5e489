"""`scribblecut import`: another program's annotations as a folder's saved work."""

import argparse
import shlex
from pathlib import Path

from scribblecut.core.errors import Ambiguous, InputError
from scribblecut.core.io.datasets.formats import IMPORT_QUESTIONS

from .batch import carry_out
from .folders import add_include_option, open_folder
from .options import Subparsers, add_assist_option, print_indented, say, show_progress


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "import",
        help="bring COCO, YOLO, VOC, labelme or mask files in as saved work",
        description="Save annotations as the work on a folder's images, which may lie in "
        "subfolders. The source is not changed, and what is skipped is listed.",
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="the folder of images")
    add(
        "--from",
        dest="source",
        type=Path,
        metavar="PATH",
        help="the annotations' file or folder (FOLDER itself)",
    )
    add("--replace", action="store_true", help="also replace work; undo brings it back")
    add("--clear-crowds", action="store_true", help="import COCO's crowds as ordinary objects")
    add_assist_option(add, "turn boxes into masks")
    questions = parser.add_argument_group("if the import stops to ask")
    for option, text in IMPORT_QUESTIONS.items():
        questions.add_argument(f"--{option}", dest=option, metavar="CHOICE", help=text)
    add_include_option(parser)
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    from scribblecut.core.predictors.models import model_name
    from scribblecut.core.project.importing import Import
    from scribblecut.core.project.runs import FillBoxes

    folder = open_folder(options.folder, options.include)
    given = vars(options)
    answers = {option: given[option] for option in IMPORT_QUESTIONS if given[option] is not None}
    try:
        found = Import(folder, options.source, answers)
    except Ambiguous as question:
        choices = " or ".join(
            f"--{question.option} {shlex.quote(choice)} ({meaning})"
            for choice, meaning in question.choices.items()
        )
        raise InputError(f"{question}. Nothing was imported. Give {choices}.") from question
    model = model_name(options.assist)
    report = found.run(
        show_progress,
        replace_work=options.replace,
        clear_crowds=options.clear_crowds,
        boxes=bool(model),
    )
    for reason in report.skipped:
        say(f"skipped {reason}")
    print(report.summary + " Give --replace to import over work." * bool(report.with_work))
    if report.crowds:
        print("--clear-crowds imports crowds as single objects, which CVAT's brush masks are.")
    print_indented(report.class_counts)
    if report.boxes and not model:
        print("Give --assist to turn the boxes into masks. It downloads a model once.")
    elif report.boxes:
        try:
            carry_out(options, FillBoxes(folder, model=model), model)
        except InputError as error:
            advice = "The boxes are saved. Once that is mended, import with --assist again."
            raise InputError(f"{str(error).rstrip('.')}. {advice}") from error
    return 0 if (report.imported or report.with_work) and not report.unwritten else 1
