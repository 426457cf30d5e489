"""What the next stroke will be."""

import math

from PySide6.QtCore import QObject, Signal

from scribblecut.core.masks.stroke import BACKGROUND

from .toolbox.guides import RefineBrush
from .toolbox.painting import Brush
from .toolbox.tool import Tool

MIN_SIZE, MAX_SIZE = 1, 4000
_SIZE_STEP = 1.2
# Of the image's mean side: 10 pixels on a 0.2 MP photo, and for hair a brush of 25.
_START_SHARE, _REFINING_SHARE = 1 / 45, 1 / 18


class Tools(QObject):
    """Holds the tool in hand, its size, and what it draws for.

    `object` is the one that strokes go to, and `others` are selected with it. While `teaching`, no
    object is selected, and strokes are examples for the `stroke_label` of "everywhere". `size` is
    the brush's diameter in image pixels, and the refine brush has one of its own. `starting` is
    true from when the user asks for a new object until it is drawn.
    """

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.tool: type[Tool] = Brush
        self.object = 1
        self.others: frozenset[int] = frozenset()
        self.teaching, self.stroke_label = False, 1
        self.class_id = 1  # given to new objects
        self.swapped = False
        self._new: int | None = None
        self._shares = {False: _START_SHARE, True: _REFINING_SHARE}  # by whether it refines
        self._side = 1.0

    @property
    def size(self) -> int:
        return min(max(round(self._share * self._side), MIN_SIZE), MAX_SIZE)

    @property
    def _share(self) -> float:
        return self._shares[self.tool is RefineBrush]

    @property
    def selected(self) -> list[int]:
        return [] if self.teaching else [self.object, *sorted(self.others)]

    @property
    def starting(self) -> bool:
        return self.selected == [self._new]

    def label(self, *, other_button: bool = False) -> int:
        """Return the label that the main button paints, or else the `other_button`."""
        if self.swapped != other_button:
            return BACKGROUND
        return self.stroke_label if self.teaching else self.object

    def start(self, shape: tuple[int, int], selected: list[int], *, teaching: bool) -> None:
        """Turn to an image of `shape`, on which the brush keeps its size on screen."""
        self._side = math.sqrt(shape[0] * shape[1])
        self.object, self.others, self.swapped = selected[0], frozenset(selected[1:]), False
        self.teaching, self._new = teaching, None
        self.changed.emit()

    def use(self, tool: type[Tool]) -> None:
        self.tool = tool
        self.changed.emit()

    def choose(self, label: int) -> None:
        """Paint an object with the main button."""
        self.object, self.others, self.teaching = label, frozenset(), False
        self.paint(background=False)

    def begin_object(self, label: int) -> None:
        """Choose an id that no object has yet, so that the next stroke makes a new object."""
        self._new = label
        self.choose(label)

    def end_starting(self) -> None:
        if self._new is not None:
            self._new = None
            self.changed.emit()

    def teach(self, label: int) -> None:
        """Draw examples for a stroke label with the main button."""
        self.stroke_label, self.others, self.teaching = label, frozenset(), True
        self.paint(background=False)

    def paint(self, *, background: bool) -> None:
        """Say whether the main button paints the background, and take up a tool that paints."""
        self.swapped = background
        self.use(self.tool if self.tool.paints else Brush)

    def select(self, label: int, *others: int) -> None:
        """Choose objects, and keep the tool in hand."""
        self.object, self.others, self.teaching = label, frozenset(others) - {label}, False
        self.changed.emit()

    def set_teaching(self, teaching: bool) -> None:
        """Turn to the examples or back to the object, and keep the tool in hand."""
        if teaching != self.teaching:
            self.teaching, self.others = teaching, frozenset()
            self.changed.emit()

    def swap(self) -> None:
        self.paint(background=not self.swapped)

    def set_size(self, size: float) -> None:
        self._shares[self.tool is RefineBrush] = min(max(size, MIN_SIZE), MAX_SIZE) / self._side
        self.changed.emit()

    def step_size(self, steps: float) -> None:
        """Make the brush larger, or smaller for negative `steps`, by at least a pixel a step."""
        size = self._share * self._side
        change = size * (_SIZE_STEP**steps - 1)
        self.set_size(size + math.copysign(max(abs(change), abs(steps)), steps))
