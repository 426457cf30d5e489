"""Asking how to export a folder, and showing the report of an export or another job."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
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
from ..panels.notices import Choices
from . import paths
from .cutout import CutoutFields
from .form import Form

_USUAL_VALIDATION = 20  # per cent
_CLASSES_SHOWN = 8  # in a notice, which lies over the picture


class DatasetChoice(NamedTuple):
    """The user's answers, as `export_folder` takes them."""

    format: str
    out: Path
    only_done: bool
    confirmed: bool = False  # a save dialog has asked about replacing `out`
    split: Split = Split()
    cutouts: CutoutOptions | None = None
    polygons: bool = False
    tolerance: float = 0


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
    polygons = tipped(QCheckBox("Write masks as polygons"), "Some tools read no other COCO masks")
    tolerance = QDoubleSpinBox(prefix="By up to ", suffix=" px", decimals=1, singleStep=0.5)
    tolerance.setSpecialValueText("No, keep exact")
    tipped(tolerance, "Polygons get fewer points, and no edge moves further than this")
    simplify = row(tolerance, None)
    offered: dict[str, Path] = {}  # by the field's text, which loses any bytes that are not UTF-8

    def can_split() -> bool:
        return count > 1 and export_formats()[formats.currentData()].splits

    def has_polygons() -> bool:
        when = export_formats()[formats.currentData()].polygons
        return when == "always" or (when == "on request" and polygons.isChecked())

    def suggest() -> None:
        when = export_formats()[formats.currentData()].polygons
        form.fields.setRowVisible(polygons, when == "on request")
        form.fields.setRowVisible(simplify, has_polygons())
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
    polygons.toggled.connect(suggest)
    browse.clicked.connect(choose)
    form.fields.addRow("Format", formats)
    form.fields.addRow("Into", row(out, browse))
    form.fields.addRow("Validation", split)
    form.fields.addRow("", polygons)
    form.fields.addRow("Simplify", simplify)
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
        formats.currentData(),
        target,
        only_done.isChecked(),
        split=chosen,
        cutouts=fields.options,
        polygons=has_polygons(),
        tolerance=tolerance.value() if has_polygons() else 0,
    )


def show_lists(parent: QWidget, skipped: list[str], counts: Sequence[str]) -> None:
    """List what a job skipped and why, and how many objects each class has."""
    form = Form(parent, "Report", "")
    for title, lines in {"Skipped": skipped, "Objects by class": counts}.items():
        if lines:
            text = tipped(QPlainTextEdit(readOnly=True), title)
            text.setPlainText("\n".join(lines))
            text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
            text.setMinimumWidth(620)
            form.fields.addRow(title, text)
    form.ask()


def list_choice(parent: QWidget, skipped: list[str], counts: Sequence[str] = ()) -> Choices:
    """Return the button that lists what a job's notice has no room for, if there is any such."""
    if not skipped and len(counts) <= _CLASSES_SHOWN:
        return {}
    name = "List skipped" if skipped else "List classes"
    return {name: lambda: show_lists(parent, skipped, counts)}


def with_counts(text: str, counts: Sequence[str]) -> str:
    """Return the `text` of a notice with a line of the first few counts by class."""
    hidden = len(counts) - _CLASSES_SHOWN
    text = f"{text}\n{', '.join(counts[:_CLASSES_SHOWN])}".strip()
    return f"{text}, and {hidden:,} more" if hidden > 0 else text
