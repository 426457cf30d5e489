"""Asking how to export a folder, and listing what an export skipped."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from scribblecut.core.cutout.layout import CutoutOptions
from scribblecut.core.io.datasets.formats import export_formats
from scribblecut.core.io.datasets.names import shortened
from scribblecut.core.io.datasets.split import Split

from ..panels.controls import row, tipped
from . import paths
from .cutout import CutoutFields
from .form import Form

_USUAL_VALIDATION = 20  # per cent


class DatasetChoice(NamedTuple):
    format: str
    out: Path
    only_done: bool
    confirmed: bool = False  # a save dialog has asked about replacing `out`
    split: Split = Split()
    cutouts: CutoutOptions | None = None


def ask_dataset(
    parent: QWidget, source: Path, count: int, format: str, cutouts: CutoutOptions
) -> DatasetChoice | None:
    """Ask how to export `source`, a folder of `count` images or one image. None means Cancel."""
    images = f"the {count:,} images in {source.name}" if count > 1 else source.name
    form = Form(parent, "Export Dataset", f"Write the saved work of {images}.", "Export")
    form.setMinimumWidth(480)
    formats = tipped(QComboBox(), "What to write")
    for name, writes in export_formats().items():
        formats.addItem(writes.title, name)
    out = tipped(QLineEdit(), "The folder to write into. It is made if need be")
    browse = tipped(QPushButton("Choose…", autoDefault=False), "Choose the folder to write into")
    only_done = tipped(QCheckBox("Only images marked done"), "Skip images still being worked on")
    share = QSpinBox(suffix=" %", maximum=90, singleStep=5)
    share.setSpecialValueText("None")
    share.setValue(_USUAL_VALIDATION)
    tipped(share, "About this share of the images is kept out of training, to score the model on")
    seed = tipped(QSpinBox(prefix="Seed ", maximum=2**31 - 1), "Another seed gives another split")
    split = row(share, seed, None)
    offered: dict[str, Path] = {}  # by the field's text, which loses any bytes that are not UTF-8

    def can_split() -> bool:
        return count > 1 and export_formats()[formats.currentData()].splits

    def suggest() -> None:
        form.fields.setRowVisible(split, can_split())
        fields.show(formats.currentData() == "cutouts")
        form.adjustSize()
        name_folder()

    def name_folder() -> None:
        """Give each format, and each look of cut-outs, a folder of its own."""
        if not out.isModified():
            chosen = formats.currentData()
            ending = fields.options.set_name if chosen == "cutouts" else chosen
            offer(source.parent / shortened(f"{source.stem}-{ending}"))

    def offer(folder: Path) -> None:
        out.setText(str(folder))
        offered[out.text()] = folder

    def choose() -> None:
        if folder := paths.ask_folder(form, "Export Into", source.parent):
            offer(folder)
            out.setModified(True)

    formats.setCurrentIndex(max(formats.findData(format), 0))
    formats.currentIndexChanged.connect(suggest)
    browse.clicked.connect(choose)
    form.fields.addRow("Format", formats)
    form.fields.addRow("Into", row(out, browse))
    form.fields.addRow("Validation", split)
    fields = CutoutFields(form, cutouts, file_type=True)
    fields.changed.connect(name_folder)
    suggest()
    if count > 1:
        form.fields.addRow("", only_done)
    formats.setFocus()
    if not form.ask() or not out.text().strip():
        return None
    target = offered.get(out.text()) or source.parent / Path(out.text()).expanduser()
    chosen = Split(share.value() / 100 if can_split() else 0, seed.value())
    return DatasetChoice(
        formats.currentData(), target, only_done.isChecked(), split=chosen, cutouts=fields.options
    )


def show_skipped(parent: QWidget, lines: list[str]) -> None:
    form = Form(parent, "Skipped", "These were left out.")
    text = tipped(QPlainTextEdit(readOnly=True), "What was skipped, and why")
    text.setPlainText("\n".join(lines))
    text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    text.setMinimumSize(620, 280)
    form.fields.addRow(text)
    form.ask()


def skipped_choice(parent: QWidget, skipped: list[str]) -> dict[str, Callable[[], object]]:
    """Return the button for a notice that lists what a job skipped, if it skipped anything."""
    return {"List skipped": lambda: show_skipped(parent, skipped)} if skipped else {}
