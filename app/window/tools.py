"""What the next stroke will be."""

import math
from enum import StrEnum

from PySide6.QtCore import QObject, Signal

from scribblecut.core.masks.stroke import BACKGROUND, Tool

MIN_SIZE, MAX_SIZE = 1, 4000
_SIZE_STEP = 1.2
_START_SHARE = 1 / 45  # of the image's mean side: 10 pixels on a 0.2 MP photo


class Guide(StrEnum):
    """The tools that leave the masks alone while they are dragged."""

    SELECT = "select"
    REFINE = "refine"
    RULER = "ruler"
    REGIONS = "regions"


class Tools(QObject):
    """`object` is the one that strokes go to, and `others` are selected with it.

    `size` is the brush's diameter in image pixels.
    """

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.tool: Tool | Guide = Tool.BRUSH
        self.object = 1
        self.others: frozenset[int] = frozenset()
        self.class_id = 1  # given to new objects
        self.swapped = False
        self._share = _START_SHARE
        self._side = 1.0

    @property
    def size(self) -> int:
        return min(max(round(self._share * self._side), MIN_SIZE), MAX_SIZE)

    @property
    def selected(self) -> list[int]:
        return [self.object, *sorted(self.others)]

    def label(self, *, other_button: bool = False) -> int:
        return BACKGROUND if self.swapped != other_button else self.object

    def start(self, shape: tuple[int, int], first_object: int) -> None:
        """On another image the brush keeps its size on screen."""
        self._side = math.sqrt(shape[0] * shape[1])
        self.object, self.others, self.swapped = first_object, frozenset(), False
        self.changed.emit()

    def use(self, tool: Tool | Guide) -> None:
        self.tool = tool
        self.changed.emit()

    def choose(self, label: int) -> None:
        """Paint an object or BACKGROUND with the main button."""
        self.swapped = label == BACKGROUND
        if not self.swapped:
            self.object, self.others = label, frozenset()
        self.use(Tool.BRUSH if self.tool in (Tool.ERASER, *Guide) else self.tool)

    def select(self, label: int, *others: int) -> None:
        """Choose objects, and keep the tool in hand."""
        self.object, self.others = label, frozenset(others) - {label}
        self.changed.emit()

    def swap(self) -> None:
        self.choose(self.label(other_button=True))

    def set_size(self, size: float) -> None:
        self._share = min(max(size, MIN_SIZE), MAX_SIZE) / self._side
        self.changed.emit()

    def step_size(self, steps: float) -> None:
        """A whole step always changes the size, even of the smallest brush."""
        size = self._share * self._side
        change = size * (_SIZE_STEP**steps - 1)
        self.set_size(size + math.copysign(max(abs(change), abs(steps)), steps))
