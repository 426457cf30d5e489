"""What the window remembers between launches."""

from pathlib import Path
from typing import TypeVar

import msgspec
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QMenu

from .panels.controls import as_tooltip

Value = TypeVar("Value")
_MOST_RECENT = 10


class Preferences:
    """Typed access to Qt's settings. A value that is missing or damaged gives the default."""

    def __init__(self, settings: QSettings) -> None:
        self._settings = settings

    def get(self, key: str, default: Value) -> Value:
        value = self._settings.value(key, default, type(default))
        return value if isinstance(value, type(default)) else default

    def set(self, key: str, value: object) -> None:
        self._settings.setValue(key, value)

    def get_record(self, key: str, default: Value) -> Value:
        """Return a dataclass that `set_record` has stored."""
        try:
            return msgspec.json.decode(self.get(key, ""), type=type(default))
        except msgspec.DecodeError:
            return default

    def set_record(self, key: str, value: object) -> None:
        self.set(key, msgspec.json.encode(value).decode())

    @property
    def recent(self) -> list[Path]:
        names: list[object] = self.get("recent", [])
        return [Path(str(name)) for name in names]

    def remember(self, path: Path) -> None:
        paths = [path, *(other for other in self.recent if other != path)]
        self.set("recent", [str(each) for each in paths[:_MOST_RECENT]])

    def list_recent(self, menu: QMenu) -> None:
        """Fill a menu with the recent images and folders. Each entry has its path as its data."""
        menu.clear()
        for path in self.recent:
            entry = menu.addAction((path.name or str(path)).replace("&", "&&"))
            entry.setData(str(path))
            entry.setToolTip(as_tooltip(str(path)))
        if menu.isEmpty():
            menu.addAction("Nothing yet").setEnabled(False)
