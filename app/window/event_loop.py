"""Letting Qt's event loop deliver the reports of a project's jobs."""

from PySide6.QtCore import QObject, Qt, Signal

from scribblecut.core.project.runner import Failed, Runner


class EventLoopRunner(QObject):
    """Holds a `runner` whose callbacks are all made on the interface thread."""

    _woken = Signal()

    def __init__(self, parent: QObject, failed: Failed) -> None:
        super().__init__(parent)
        self.runner = Runner(failed, self._woken.emit)
        self._woken.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def _deliver(self) -> None:
        self.runner.deliver()
