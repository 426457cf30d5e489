"""Asking which assist model to use."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QPushButton, QWidget

from scribblecut.core.predictors.models import FAMILIES, releases

from ..panels.controls import row, tipped
from . import paths
from .form import Form


def ask_model(parent: QWidget, current: str) -> str | None:
    """Return the name or folder of the model that the user chooses, or None if they cancel."""
    introduction = "Larger models take longer for each image. A folder needs no download."
    form = Form(parent, "Assist Model", introduction, "Use model")
    titles = " or ".join(family.title for family in FAMILIES)
    models = tipped(QComboBox(), f"A size of {titles}, or a folder that holds one")
    models.setMinimumContentsLength(30)
    models.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    models.addItems(list(releases()))
    browse = tipped(QPushButton("Folder…", autoDefault=False), "Choose a folder that holds a model")

    def select(model: str) -> None:
        if models.findText(model) < 0:
            models.addItem(model)
        models.setCurrentText(model)

    def choose() -> None:
        if folder := paths.ask_folder(form, "Model Folder", Path.home()):
            select(str(folder))

    select(current)
    browse.clicked.connect(choose)
    form.fields.addRow("Model", row(models, browse))
    return models.currentText() if form.ask() else None
