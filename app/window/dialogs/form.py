"""The frame that the small dialogs share."""

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QVBoxLayout, QWidget

from ..panels.controls import text_label

_NARROWEST = 380


class Form(QDialog):
    """A dialog of `fields`, with an accept button called `verb`, or else only a Close button."""

    def __init__(self, parent: QWidget, title: str, introduction: str, verb: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(_NARROWEST)
        standard = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(standard.Ok | standard.Cancel if verb else standard.Close)
        if verb:
            self.buttons.button(standard.Ok).setText(verb)
        for button in self.buttons.buttons():
            button.setIcon(QIcon())  # the style's own clash with our line icons
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.fields = QFormLayout()
        self.fields.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        column = QVBoxLayout(self)
        column.setSpacing(12)
        if introduction:
            column.addWidget(text_label(introduction, wrap=True))
        column.addLayout(self.fields)
        column.addWidget(self.buttons)

    def ask(self) -> bool:
        """Show the dialog, and tell whether it was accepted. It is deleted at the next event."""
        accepted = bool(self.exec())
        self.deleteLater()
        return accepted
