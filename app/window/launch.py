"""Starting the window, or saying in one line why this machine cannot show one."""

import ctypes
import os
import re
import signal
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

# Each event waits this long for a busy thread to pass on the GIL. Python's 5 ms would let three
# events use up a frame.
SWITCH_SECONDS = 0.0005

_PARTING_SECONDS = 0.3  # in which a thread that was told to stop can finish writing a file
_HEADLESS_HINT = "`scribblecut segment` needs no window; see `scribblecut --help`"
_DEBIAN_PACKAGES = (
    "libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)


def launch(path: Path | None) -> int:
    """Show the window, on an image or a folder if one is given. Returns the exit status."""
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        return _complain(f"no display to open the window on (DISPLAY is not set). {_HEADLESS_HINT}")
    try:
        application = start_application()
    except ImportError as error:
        return _complain(missing_library(str(error)))

    from PySide6.QtCore import QSettings

    from .main_window import MainWindow

    settings = QSettings()
    window = MainWindow(settings)
    sys.excepthook = lambda kind, error, trace: window.notices.failure(error)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler never runs in an idle Qt loop
    window.show()
    if path is not None:
        window.opener.open(path)
    status = application.exec()
    settings.sync()
    _end_soon(status)
    return status


def _end_soon(status: int) -> None:
    """End the process if a thread is still busy after a moment, as with compiling or decoding.

    Python would wait for it, although the work is saved and nobody wants its result.
    """
    deadline = time.monotonic() + _PARTING_SECONDS
    for thread in threading.enumerate():
        if not (thread.daemon or thread is threading.current_thread()):
            thread.join(max(deadline - time.monotonic(), 0))
            if thread.is_alive():
                os._exit(status)


def start_application() -> "QApplication":
    """Return the QApplication. If Qt finds no screen, say why and exit, before Qt aborts."""
    from PySide6.QtCore import QtMsgType, qInstallMessageHandler
    from PySide6.QtWidgets import QApplication

    def leave_if_fatal(kind: QtMsgType, context: object, text: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            os._exit(_complain(_platform_fault()))

    sys.setswitchinterval(SWITCH_SECONDS)
    QApplication.setOrganizationName("ScribbleCut")
    QApplication.setApplicationName("ScribbleCut")
    QApplication.setDesktopFileName("scribblecut")
    qInstallMessageHandler(leave_if_fatal)
    application = QApplication(sys.argv[:1])
    qInstallMessageHandler(None)
    return application


def missing_library(loader_error: str) -> str:
    """Return a message that says what to install, given the dynamic loader's error."""
    library = re.search(r"(lib[\w+-]+[\w.]*\.so[\d.]*): ", loader_error)
    if library is None:
        return f"Qt cannot be loaded: {loader_error}"
    return (
        f"the window needs the system library {library[1]}. "
        f"On Debian or Ubuntu: sudo apt-get install {_DEBIAN_PACKAGES}"
    )


def _platform_fault() -> str:
    """Return why Qt's platform plugin failed. Qt blames xcb-cursor, whatever is missing."""
    from PySide6.QtCore import QLibraryInfo

    platform = os.environ.get("QT_QPA_PLATFORM", "xcb")
    if sys.platform != "linux" or platform != "xcb":
        return f"Qt cannot start its platform plugin; check QT_QPA_PLATFORM. {_HEADLESS_HINT}"
    plugins = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath))
    try:
        ctypes.CDLL(str(plugins / "platforms" / "libqxcb.so"))
    except OSError as error:
        return missing_library(str(error))
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY", "")
    return f"cannot connect to the display {display!r}. {_HEADLESS_HINT}"


def _complain(message: str) -> int:
    print(f"scribblecut: {message}", file=sys.stderr, flush=True)
    return 1
