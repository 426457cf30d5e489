"""The Help menu's windows."""

from importlib import metadata

from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from ..commands import COMMANDS, GESTURES, MENUS, Actions, key_names, with_platform_keys
from .form import Form

_HEIGHT, _MARGIN = 520, 30  # the margin has room for the scroll bar


def show_keys(parent: QWidget, actions: Actions) -> None:
    """List the pointer's gestures and every command's keys, menu by menu."""
    form = Form(parent, "Keys", "")
    table = QTreeWidget(columnCount=2)
    table.setObjectName("list")
    table.setHeaderHidden(True)
    table.header().setStretchLastSection(False)
    table.header().setResizeContentsPrecision(-1)  # by every row
    table.setToolTip("The keys and gestures")
    groups = {"Pointer": [(what, with_platform_keys(how)) for what, how in GESTURES.items()]}
    for title, entries in MENUS:
        names = [name for name in entries if isinstance(name, str) and name in COMMANDS]
        groups[title.replace("&", "")] = [
            (actions[name].iconText().rstrip("…"), "  or  ".join(key_names(COMMANDS[name])))
            for name in names
            if COMMANDS[name].keys
        ]
    for title, lines in groups.items():
        if lines:
            group = QTreeWidgetItem(table, [title])
            font = group.font(0)
            font.setBold(True)
            group.setFont(0, font)
            group.addChildren([QTreeWidgetItem(list(line)) for line in lines])
    table.expandAll()
    for column in (0, 1):
        table.resizeColumnToContents(column)
    table.setMinimumSize(table.header().length() + _MARGIN, _HEIGHT)
    form.fields.addRow(table)
    form.ask()


def show_about(parent: QWidget) -> None:
    text = (
        f"ScribbleCut {metadata.version('scribblecut')}\n\n"
        "Cuts objects out of images with a few strokes.\n\n"
        "Free software under the GNU GPL, version 3 or later, with no warranty.\n"
        "The sample photo is by Rachel Michetti (CC0), and comes with scikit-image."
    )
    Form(parent, "About ScribbleCut", text).ask()
