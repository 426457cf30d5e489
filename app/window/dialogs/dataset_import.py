"""Asking where a dataset's annotations are, and how to read them if that is not clear."""

from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QPushButton, QWidget

from scribblecut.core.errors import Ambiguous

from ..panels.controls import row, tipped
from . import paths
from .form import Form

_KINDS = "COCO, labelme, YOLO or VOC (*.json *.yaml *.yml *.xml)"


class ImportChoice(NamedTuple):
    source: Path
    replace_work: bool


def ask_source(parent: QWidget, folder: Path) -> ImportChoice | None:
    """Ask where the annotations for the images in `folder` are. Return None on Cancel."""
    introduction = (
        f"Read COCO, YOLO, VOC, labelme or mask files for the images in {folder.name}. "
        "Those files are not changed."
    )
    form = Form(parent, "Import Dataset", introduction, "Import")
    form.setMinimumWidth(520)
    source = tipped(QLineEdit(str(folder)), "The annotations' file, or a folder that holds them")
    file = tipped(QPushButton("File…", autoDefault=False), "Choose a JSON file or a data.yaml")
    whole = tipped(QPushButton("Folder…", autoDefault=False), "Choose a folder of annotations")
    replace = QCheckBox("Also replace the work that images have")
    tipped(replace, "Undo brings an image's earlier work back")

    def take(path: Path | None) -> None:
        if path:
            source.setText(str(path))

    file.clicked.connect(lambda: take(paths.ask_file(form, "Import From", folder, _KINDS)))
    whole.clicked.connect(lambda: take(paths.ask_folder(form, "Import From", folder)))
    form.fields.addRow("From", row(source, file, whole))
    form.fields.addRow("", replace)
    source.setFocus()
    if not form.ask():
        return None
    return ImportChoice(folder / Path(source.text()).expanduser(), replace.isChecked())


def ask_reading(parent: QWidget, question: Ambiguous) -> str | None:
    """Return the one of the question's choices that the user takes, or None if they cancel."""
    form = Form(parent, "Import Dataset", f"{question}.", "Import")
    form.setMinimumWidth(520)
    choices = tipped(QComboBox(), "How the files are to be read")
    for choice, meaning in question.choices.items():
        choices.addItem(meaning, choice)
    form.fields.addRow("Choose", choices)
    return str(choices.currentData()) if form.ask() else None
