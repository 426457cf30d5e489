"""The side panel, in which a section shows only while it is of use."""

from functools import partial

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from ..commands import Actions
from ..editor import Editor
from ..preferences import Preferences
from ..selection import Selection
from ..tools import Tools
from .automatic import AutomaticSection
from .cutout import CutoutSection
from .objects import ObjectSection
from .parameters import ParameterSection
from .regions import RegionSection
from .slider import LabelledSlider
from .view import ImageSection, ViewSection

_WIDTH, _NARROWEST_DIGITS = 270, 37
_LAYOUT_MS = 20


class Sidebar(QScrollArea):
    """Stacks the sections in the order of the work, with those for the looks last."""

    def __init__(
        self,
        editor: Editor,
        tools: Tools,
        selection: Selection,
        actions: Actions,
        preferences: Preferences,
    ) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.objects = ObjectSection(editor, tools, selection, actions)
        self.regions = RegionSection(editor, tools, actions)
        self.parameters = ParameterSection(editor, tools, actions)
        self.automatic = AutomaticSection(editor, actions)
        self.cutout = CutoutSection(editor, tools, actions, preferences)
        self.view = ViewSection(editor, actions)
        self.image = ImageSection(editor, actions)
        actions.serve(adjust=partial(self._reveal, self.image))
        content = QWidget()
        column = QVBoxLayout(content)
        column.setContentsMargins(12, 8, 10, 8)
        column.setSpacing(12)
        for section in (
            self.objects,
            self.parameters,
            self.cutout,
            self.automatic,
            self.regions,
            self.image,
            self.view,
        ):
            column.addWidget(section)
        column.addStretch(1)
        self.setWidget(content)
        self.setMinimumWidth(self.fontMetrics().horizontalAdvance("0") * _NARROWEST_DIGITS)

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, super().sizeHint().height())

    def refresh_icons(self) -> None:
        for slider in self.findChildren(LabelledSlider):
            slider.refresh_icons()

    def _reveal(self, section: QWidget) -> None:
        """Scroll to a section that has just been asked for, once it has its place."""
        if not section.isHidden():
            QTimer.singleShot(_LAYOUT_MS, self, partial(self.ensureWidgetVisible, section, 0, 0))
