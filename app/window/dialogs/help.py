"""The Help menu's windows."""

from importlib import metadata

from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from ..commands import COMMANDS, GESTURES, MENUS, Actions, key_names
from .form import Form


def show_keys(parent: QWidget, actions: Actions) -> None:
    form = Form(parent, "Keys", "")
    table = QTreeWidget(columnCount=2)
    table.setObjectName("list")
    table.setHeaderHidden(True)
    table.setToolTip("The keys and gestures")
    table.setColumnWidth(0, 300)
    table.setMinimumSize(620, 520)
    groups = {"Pointer": list(GESTURES.items())}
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
