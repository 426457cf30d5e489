"""A user's hands and eyes, for the window's tests and benchmarks."""

import time
from itertools import pairwise
from unittest.mock import patch

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QPoint, QPointF, QSettings, Qt, QTimer
from PySide6.QtGui import QImage, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from scribblecut.app.window.dialogs import paths
from scribblecut.app.window.main_window import MainWindow

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
MIDDLE, NO_BUTTON = Qt.MouseButton.MiddleButton, Qt.MouseButton.NoButton
NO_KEYS = Qt.KeyboardModifier.NoModifier
CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def wait_until(condition, seconds=120):
    """Run the event loop as the program does, idle and without the GIL between events."""
    deadline, loop, timer = time.monotonic() + seconds, QEventLoop(), QTimer()
    timer.timeout.connect(loop.quit)
    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.start(1)
    while not condition():
        assert time.monotonic() < deadline, "the window hangs"
        loop.exec()
    timer.stop()


def pause(seconds):
    end = time.perf_counter() + seconds
    wait_until(lambda: time.perf_counter() >= end)


def span(changed):
    """The centre and the size of the pixels that changed, as (x, y)."""
    points = np.argwhere(changed)[:, ::-1]
    return (points.min(axis=0) + points.max(axis=0) + 1) / 2, np.ptp(points, axis=0) + 1


def path_through(*corners, steps=4):
    between = [np.linspace(a, b, steps, endpoint=False) for a, b in pairwise(corners)]
    return [*(tuple(map(float, point)) for part in between for point in part), corners[-1]]


class Driver:
    """Points are (x, y) in the image."""

    def __init__(self, settings_file, size=(1280, 720), assist=False):
        """Without `assist` it starts switched off, whatever models this computer has."""
        settings = QSettings(str(settings_file), QSettings.Format.IniFormat)
        if not assist:
            settings.setValue("assist_off", True)
        self.window = MainWindow(settings)
        self.editor, self.canvas = self.window.editor, self.window.canvas
        self.window.showNormal()
        self.window.resize(*size)
        self.window.activateWindow()
        self._held, self.keys = NO_BUTTON, NO_KEYS
        wait_until(self.window.isActiveWindow, 10)

    @property
    def work(self):
        return self.editor.work

    @property
    def page(self):
        return self.editor.page

    @property
    def mask(self):
        self.settle()
        assert self.page.solved
        return self.work.painted(self.page).dense()

    @property
    def ids(self):
        """The id of the object at each pixel, where `mask` may hold its stroke label."""
        self.settle()
        assert self.page.solved
        return self.page.labels.dense()

    @property
    def heading(self):
        """The words over the list of objects."""
        self.settle()
        return self.window.sidebar.objects.heading.text()

    def listed(self, column=0, role=Qt.ItemDataRole.DisplayRole):
        """One column of the list of objects."""
        self.settle()
        rows = self.window.sidebar.objects.list.model()
        return [rows.index(row, column).data(role) for row in range(rows.rowCount())]

    @property
    def notices(self):
        return " | ".join(notice.label.text() for notice in self.window.notices.shown.values())

    def settle(self):
        wait_until(lambda: not self.window.busy)

    def saved(self):
        self.settle()
        self.window.project.flush()

    def open(self, path):
        self.window.opener.open(path)
        self.settle()

    def close(self):
        self.window.close()
        wait_until(self.window.isHidden)
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def key(self, keys):
        self.window.activateWindow()
        wait_until(self.window.isActiveWindow, 10)
        QTest.keySequence(self.window, QKeySequence(keys))

    def do(self, command):
        assert self.window.commands[command].isEnabled(), command
        self.window.commands[command].trigger()

    def answer(self, choice):
        notices = self.window.notices.shown.values()
        buttons = [button for notice in notices for button in notice.findChildren(QPushButton)]
        next(button for button in buttons if button.text() == choice).click()

    def export(self, command, path):
        with patch.object(paths, "ask_output", return_value=path):
            self.do(command)

    def bring_in(self, command, path):
        with patch.object(paths, "ask_image", return_value=path):
            self.do(command)

    def mouse(self, kind, position, button):
        event = QMouseEvent(kind, position, position, button, self._held, self.keys)
        QApplication.sendEvent(self.canvas, event)

    def press(self, point, button=LEFT):
        self._held = button
        self.mouse(QEvent.Type.MouseButtonPress, self.canvas.to_widget(point), button)

    def move(self, point):
        self.mouse(QEvent.Type.MouseMove, self.canvas.to_widget(point), NO_BUTTON)

    def release(self, point):
        button, self._held = self._held, NO_BUTTON
        self.mouse(QEvent.Type.MouseButtonRelease, self.canvas.to_widget(point), button)

    def draw(self, *corners, button=LEFT, keys=NO_KEYS):
        """With one corner it is a click."""
        self.keys = keys
        self.press(corners[0], button)
        for point in path_through(*corners):
            self.move(point)
        self.release(corners[-1])
        self.keys = NO_KEYS

    def wheel(self, point, notches, keys=NO_KEYS, phase=Qt.ScrollPhase.NoScrollPhase):
        at, turn = self.canvas.to_widget(point), QPoint(0, 120 * notches)
        event = QWheelEvent(at, at, turn / 4, turn, NO_BUTTON, keys, phase, False)
        QApplication.sendEvent(self.canvas, event)

    def leave(self):
        QApplication.sendEvent(self.canvas, QEvent(QEvent.Type.Leave))

    def screen(self):
        """The canvas as RGB device pixels."""
        self.settle()
        image = self.canvas.grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
        pixels = np.frombuffer(image.constBits(), np.uint8)
        return pixels.reshape(image.height(), image.width(), 4)[..., :3].astype(int)

    def colour_at(self, point):
        position = self.canvas.to_widget(point) * self.canvas.devicePixelRatioF()
        return tuple(self.screen()[int(position.y()), int(position.x())])

    def click_screen(self, x, y):
        """At a device pixel of the canvas."""
        position = QPointF(x, y) / self.canvas.devicePixelRatioF()
        self.mouse(QEvent.Type.MouseButtonPress, position, LEFT)
        self.mouse(QEvent.Type.MouseButtonRelease, position, LEFT)
