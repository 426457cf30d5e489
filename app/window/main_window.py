"""The main window, which assembles the parts and holds no work of its own."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QShowEvent
from PySide6.QtWidgets import (
    QMainWindow,
    QMessageBox,
    QSplitter,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from scribblecut.core.project.project import Project

from .assist import Assist
from .canvas.canvas import Canvas
from .canvas.pointer import Pointer
from .commands import Actions
from .dataset_imports import DatasetImports
from .dialogs import help, paths
from .editing import Editing
from .editor import Editor
from .event_loop import EventLoopRunner
from .exports import Exports
from .finding import Finding
from .hover import Hover
from .icons import logo
from .imports import Imports
from .opener import Opener
from .panels.folder import FolderPanel
from .panels.guidance import Guidance
from .panels.notices import Notices
from .panels.number_field import NumberField
from .panels.pages import PageBar
from .panels.sidebar import Sidebar
from .panels.slider import LabelledSlider
from .panels.status import StatusBar
from .panels.table import MeasurementTable
from .panels.toolbar import Toolbar
from .panels.welcome import Welcome
from .playback import Playback
from .preferences import Preferences
from .presenter import Presenter
from .runs import RunCommands
from .save_notices import SaveNotices
from .scales import Scales
from .selection import Selection
from .stepping import Stepping
from .theme import THEMES, apply_theme
from .toolbox.tool import Desk
from .tools import Tools

_FIRST_SIZE = 1280, 800
_CLOSING_POLL_MS = 20
_REMEMBERED = {"sidebar": True, "names": False, "boxes": False, "by_class": False}  # and defaults
_NEED_NO_IMAGE = {
    *("open", "open_folder", "sample", "paste", "quit", "assist_model", "keys", "about"),
    *(f"theme:{theme}" for theme in THEMES),
}


class MainWindow(QMainWindow):
    def __init__(self, settings: QSettings) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.preferences = Preferences(settings)
        self._theme = self.preferences.get("theme", "system")
        apply_theme(self, self._theme)
        self.setWindowIcon(logo(64))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        actions = self.commands = Actions(self)
        self._pages = QStackedWidget()
        notices = self.notices = Notices(self._pages)
        for action in actions.values():  # before the command runs, since it may fail in its turn
            action.triggered.connect(notices.move_on)

        project = self.project = Project(runner=EventLoopRunner(self, notices.failure).runner)
        editor = self.editor = Editor(self, project)
        editor.opened.connect(self._arrange)  # first, so that the canvas has its size for the rest
        editor.opened.connect(notices.move_on)
        tools = self.tools = Tools(self)
        self.opener = Opener(editor, notices)
        SaveNotices(editor, actions, notices, self.opener.reload)
        self.canvas = Canvas(project.runner)
        selection = self.selection = Selection(
            self, editor, tools, actions, notices, self.preferences
        )
        scales = Scales(self, editor, tools, actions, notices)
        desk = Desk(editor, tools, self.canvas, notices, selection, scales)
        pointer = Pointer(desk)
        # Before `Editing` has dropped the gesture, since Esc stops a search only if there is none.
        actions.serve(cancel=lambda: None if pointer.gesture else project.finder.cancel())
        Editing(editor, tools, actions, notices)
        Stepping(editor, tools, actions, notices)
        self.page_bar = PageBar(editor, actions, self.canvas)
        self.toolbar = Toolbar(editor, tools, actions)
        self.folder_panel = FolderPanel(editor, tools, self.opener, actions, notices)
        sidebar = self.sidebar = Sidebar(editor, tools, selection, actions, self.preferences)
        self.status = StatusBar(editor, tools, self.canvas, actions)
        self.table = MeasurementTable(editor, tools, self.canvas, actions)
        Presenter(editor, tools, self.canvas, pointer, Hover(desk, pointer), actions, sidebar)
        Guidance(editor, notices, self.preferences)
        assist = Assist(self, editor, actions, notices, self.preferences)
        self.runs = RunCommands(self, editor, tools, actions, notices, assist)
        Playback(editor, actions, self.page_bar, self.folder_panel)
        Finding(desk, actions, assist, self.runs, self.folder_panel.upcoming)
        Imports(self, editor, tools, actions, notices)
        DatasetImports(self, editor, self.opener, actions, notices, self.preferences)
        self.exports = Exports(
            self, editor, sidebar.cutout, self.table, actions, notices, self.preferences
        )
        self.welcome = Welcome(actions, self.preferences)
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.canvas)
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        middle = QWidget()
        layout = QVBoxLayout(middle)
        layout.setSpacing(0)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._pages, 1)
        for part in (self.page_bar, self.folder_panel.frames, self.table):
            layout.addWidget(part)
        self._columns = QSplitter(childrenCollapsible=False, handleWidth=1)
        for column in (self.folder_panel, middle, sidebar):
            self._columns.addWidget(column)
        self._columns.setStretchFactor(1, 1)
        self.setCentralWidget(self._columns)
        self._closing = QTimer(self, singleShot=True, interval=_CLOSING_POLL_MS)
        self._connect()
        self._restore()

    @property
    def busy(self) -> bool:
        """Whether any thread has something left to do or to report."""
        return self.project.runner.busy or self.project.solver.pending

    def _connect(self) -> None:
        actions, opener = self.commands, self.opener
        actions.serve(
            open=partial(self._ask_to_open, paths_are_folders=False),
            open_folder=partial(self._ask_to_open, paths_are_folders=True),
            sample=opener.open_sample,
            paste=self._paste,
            cancel=self._return_to_canvas,
            close=opener.close,
            quit=self.close,
            sidebar=self._arrange,
            keys=partial(help.show_keys, self, actions),
            about=partial(help.show_about, self),
            **{f"theme:{theme}": partial(self._set_theme, theme) for theme in THEMES},
        )
        recent = actions.menus["Open Recent"]
        recent.aboutToShow.connect(partial(self.preferences.list_recent, recent))
        recent.triggered.connect(lambda entry: opener.open(Path(entry.data())))
        self.welcome.chosen.connect(opener.open)
        opener.remembered.connect(self.preferences.remember)
        self.folder_panel.entered.connect(self._arrange)
        for slider in self.sidebar.findChildren(LabelledSlider):
            slider.field.entered.connect(self.canvas.setFocus)  # or it would swallow the tool keys
            slider.refused.connect(self.notices.problem)
            slider.changed.connect(self.notices.move_on)
        self.page_bar.refused.connect(self.notices.problem)
        self._closing.timeout.connect(self.close)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system)

    def _restore(self) -> None:
        preferences, actions = self.preferences, self.commands
        self.resize(self.screen().availableSize().boundedTo(QSize(*_FIRST_SIZE)))
        restored = self.restoreGeometry(preferences.get("geometry", QByteArray()))
        if not restored and self.height() < _FIRST_SIZE[1]:  # the frame would not fit besides
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self._columns.restoreState(preferences.get("columns", QByteArray()))
        self.sidebar.view.slider.set_value(
            preferences.get("opacity", self.sidebar.view.slider.value)
        )
        for name, default in _REMEMBERED.items():
            actions[name].setChecked(preferences.get(name, default))
        for name in ("overlay", "strokes", f"theme:{self._theme}"):
            if name in actions:
                actions[name].setChecked(True)
        self._refresh_icons()
        self._arrange()
        self.sidebar.grab()  # styles and glyphs load now, so that the first image does not wait

    def _arrange(self) -> None:
        """Show and enable the parts that suit what is open: nothing, an image or a folder."""
        image, folder, actions = self.editor.image, self.project.folder, self.commands
        actions.enable(image is not None, *(actions.keys() - _NEED_NO_IMAGE))
        actions.enable(image is not None or folder is not None, "close", "export_folder")
        self.toolbar.setVisible(bool(image or folder))
        self.folder_panel.setVisible(folder is not None)
        self.sidebar.setVisible(bool(image or folder) and actions["sidebar"].isChecked())
        self.sidebar.setEnabled(image is not None)
        self.canvas.setEnabled(image is not None)
        page = self.canvas if image or folder else self.welcome
        self._pages.setCurrentWidget(page)
        self.notices.raise_all()
        if layout := self.layout():  # so that the first image is fitted below the toolbar
            layout.activate()
        self._columns.refresh()
        if not self.folder_panel.list.hasFocus():
            page.setFocus()
        # Qt reads "[*]" in a title as its mark for unsaved changes, unless it is doubled.
        name = image.name.replace("[*]", "[*][*]") if image else ""
        self.setWindowTitle(f"{name} – ScribbleCut" if name else "ScribbleCut")
        self.editor.stepped.emit()

    def _return_to_canvas(self) -> None:
        """Drop what was being typed, so that the tools' keys work again."""
        if isinstance(field := self.focusWidget(), NumberField):
            field.lineEdit().setText(field.textFromValue(field.value()))
        self.canvas.setFocus()

    def _set_theme(self, theme: str) -> None:
        self._theme = theme
        self.preferences.set("theme", theme)
        self._follow_system()

    def _follow_system(self) -> None:
        apply_theme(self, self._theme)
        self._refresh_icons()

    def _refresh_icons(self) -> None:
        for part in (self.commands, self.toolbar, self.sidebar):
            part.refresh_icons()
        self.welcome.refresh()

    def _ask_to_open(self, *, paths_are_folders: bool) -> None:
        start = next((path.parent for path in self.preferences.recent), Path.home())
        ask, title = (
            (paths.ask_folder, "Folder") if paths_are_folders else (paths.ask_image, "Image")
        )
        if path := ask(self, f"Open {title}", start):
            self.opener.open(path)

    def _paste(self) -> None:
        data = QGuiApplication.clipboard().mimeData()
        if data is None or not self.opener.take(data):
            self.notices.say("There is no image on the clipboard.")

    def showEvent(self, event: QShowEvent) -> None:
        QTimer.singleShot(0, self, self.project.solver.load)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        data = event.mimeData()
        if data.hasImage() or any(url.isLocalFile() for url in data.urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the source deletes it
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if self.opener.take(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def closeEvent(self, event: QCloseEvent) -> None:
        """Put off closing until the last mask, the last save and any export are finished."""
        self.runs.stop()
        self.project.finder.end()
        self.editor.interrupt()
        solver = self.project.solver
        if self.exports.under_way or self.runs.running or (solver.pending and solver.loaded):
            self._closing.start()
            event.ignore()
        elif not self.project.flush() and not self._may_lose_work():
            event.ignore()
        else:
            self._shut_down()

    def _may_lose_work(self) -> bool:
        causes = "\n".join(str(failure.error) for failure in self.project.saver.failures.values())
        buttons = QMessageBox.StandardButton
        box = QMessageBox(self, textFormat=Qt.TextFormat.PlainText)
        box.setWindowTitle("Work Not Saved")
        box.setText(f"Your latest work is not saved.\n\n{causes}\n\nQuit anyway?")
        box.setStandardButtons(buttons.Yes | buttons.Cancel)
        box.setDefaultButton(buttons.Cancel)
        answer = box.exec()
        box.deleteLater()
        return answer == buttons.Yes

    def _shut_down(self) -> None:
        for key, value in {
            "geometry": self.saveGeometry(),
            "columns": self._columns.saveState(),
            **{name: self.commands[name].isChecked() for name in _REMEMBERED},
            "opacity": float(self.sidebar.view.slider.value),
        }.items():
            self.preferences.set(key, value)
        self._closing.stop()
        self.project.runner.close()
