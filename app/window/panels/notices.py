"""Messages that float over the picture, so that none moves it or interrupts a stroke."""

import logging
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QElapsedTimer, QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QToolButton,
    QWidget,
)

from scribblecut.core.errors import InputError
from scribblecut.core.project.runner import Job

from ..icons import icon
from .controls import control, text_label

Choices = dict[str, Callable[[], object]]

_READING_MS = 6000
_WIDEST, _GAP = 640, 8
_BAR_STEPS = 1000
_PASSING, _REPORT = "problem", "report"  # the topics that the user's next action clears
_WORTH_READING = "exported", "left out", "skipped"  # those that it clears once they have been read


class Notice(QFrame):
    def __init__(self, parent: QWidget, text: str, style: str) -> None:
        super().__init__(parent)
        self.setObjectName(style)
        self.age = QElapsedTimer()
        self.age.start()
        self.label = text_label(text, wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.bar = QProgressBar(self, textVisible=False)
        self.bar.setVisible(False)
        self.bar.setFixedSize(110, 8)
        self.line = QHBoxLayout(self)
        self.line.setContentsMargins(12, 6, 8, 6)
        self.line.addWidget(self.label, 1)
        self.line.addWidget(self.bar)


class Notices(QObject):
    """The notices over a widget. Each has a topic, and replaces an earlier one on that topic.

    A lasting problem has a topic of its own, which is cleared when its cause goes. A problem with
    no topic is about one failed action, and is cleared by the user's next action.
    """

    def __init__(self, over: QWidget) -> None:
        super().__init__(over)
        self._over = over
        self.shown: dict[str, Notice] = {}
        over.installEventFilter(self)

    def say(self, text: str, topic: str = "news", choices: Choices | None = None) -> None:
        """Show a notice that goes away by itself, unless it has `choices`."""
        self._add(topic, text, "notice", choices or {}, closable=True)
        if not choices:
            self._expire(topic)

    def hint(self, text: str, topic: str) -> None:
        """Show a notice that stays until it is cleared, and lets strokes pass through it."""
        notice = self._add(topic, text, "notice", {}, closable=False)
        notice.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def problem(self, text: str, topic: str = _PASSING, choices: Choices | None = None) -> None:
        if topic not in self.shown or self.shown[topic].label.text() != text:
            self._add(topic, text, "problem", choices or {}, closable=True)

    def offer(self, text: str, topic: str, choices: Choices) -> None:
        """Show a notice that stays until one of its `choices` is taken."""
        self._add(topic, text, "notice", choices, closable=False)

    def failure(self, error: BaseException, topic: str = _PASSING) -> None:
        self.problem(explain(error), topic)

    def working(self, text: str, topic: str, cancel: Callable[[], object] | None = None) -> None:
        """Show a notice with a progress bar, which stays until it is cleared."""
        self._add(topic, text, "notice", {"Cancel": cancel} if cancel else {}, closable=False)
        self.progress(topic, 0, 0)

    def follow(self, job: Job, text: str, topic: str) -> None:
        """Show a job's progress, with a button that cancels it, until it ends."""
        self.working(text, topic, job.cancel)
        job.progressed.add(partial(self.progress, topic))
        job.ended.add(partial(self.clear, topic))

    def report(self, text: str, choices: Choices, *, is_complete: bool) -> None:
        """Say how a run went, until the user acts again.

        A run that has left something undone is shown as a problem, which gets time to be read.
        """
        self.clear(_REPORT, "skipped")
        if is_complete:
            self.say(text, _REPORT)
        else:
            self.problem(text, "skipped", choices)

    def progress(self, topic: str, done: int, total: int) -> None:
        if notice := self.shown.get(topic):
            notice.bar.setMaximum(_BAR_STEPS if total else 0)
            notice.bar.setValue(_BAR_STEPS * done // (total or 1))
            if notice.bar.isHidden():
                notice.bar.show()
                self._arrange()

    def clear(self, *topics: str) -> None:
        for topic in topics:
            if notice := self.shown.pop(topic, None):
                notice.hide()
                notice.deleteLater()
                self._arrange()

    def move_on(self, *_: object) -> None:
        """Clear the notices about earlier actions, since the user has begun another."""
        self.clear(_PASSING, _REPORT)
        for topic in _WORTH_READING:
            self._expire(topic)

    def raise_all(self) -> None:
        for notice in self.shown.values():
            notice.raise_()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._arrange()
        return False

    def _add(self, topic: str, text: str, style: str, choices: Choices, closable: bool) -> Notice:
        self.clear(topic)
        notice = self.shown[topic] = Notice(self._over, text, style)
        for name, choose in choices.items():
            button = control(QPushButton(name), name)
            button.clicked.connect(lambda: self.clear(topic))
            button.clicked.connect(lambda _=False, choose=choose: choose())
            notice.line.addWidget(button)
        if closable:
            close = control(QToolButton(), "Dismiss")
            close.setObjectName("small")
            close.setIcon(icon("close"))
            close.clicked.connect(lambda: self.clear(topic))
            notice.line.addWidget(close)
        notice.show()
        self._arrange()
        return notice

    def _expire(self, topic: str) -> None:
        """Clear a topic's notice as soon as it has been on show for long enough to be read."""
        if notice := self.shown.get(topic):
            left = max(_READING_MS - notice.age.elapsed(), 0)
            QTimer.singleShot(left, notice, lambda: self._dismiss(topic, notice))

    def _dismiss(self, topic: str, notice: Notice) -> None:
        if self.shown.get(topic) is notice:
            self.clear(topic)

    def _arrange(self) -> None:
        top = _GAP
        for notice in self.shown.values():
            label = notice.label
            unwrapped = label.fontMetrics().size(0, label.text()).width() + _GAP
            wanted = notice.sizeHint().width() - label.sizeHint().width() + unwrapped
            width = min(wanted, _WIDEST, self._over.width() - 2 * _GAP)
            height = notice.heightForWidth(width)
            notice.setGeometry((self._over.width() - width) // 2, top, width, height)
            notice.raise_()
            top += height + _GAP


def explain(error: BaseException) -> str:
    """Return an error as one line for the user. An unexpected one is also logged in full."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for that."
    logging.getLogger("scribblecut").error("Unexpected failure", exc_info=error)
    return f"Something went wrong ({type(error).__name__}: {error})."
