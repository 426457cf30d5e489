"""Every command with its keys, in one table, and the menus that list them."""
# ruff: noqa: E501  (a table reads best with one row to a line)

import sys
from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QMainWindow, QMenu

from scribblecut.core.settings import DEFAULT_METHOD, METHODS

from .icons import icon
from .toolbox.table import TOOLS

Key = QKeySequence.StandardKey


class Command(NamedTuple):
    """One entry of a menu, with its tooltip and its keys.

    `kind` is "" for a plain command, "switch" for on and off, or the name of a set of choices.
    """

    text: str
    tip: str
    keys: tuple[str | Key, ...] = ()
    icon: str = ""
    kind: str = ""


# fmt: off
COMMANDS = {
    "open": Command("&Open Image…", "Open an image", (Key.Open,), "open"),
    "open_folder": Command("Open &Folder…", "Label a folder of images", ("Ctrl+Shift+O",), "folder"),
    "sample": Command("Open &Sample Photo", "Try ScribbleCut on a sample photo"),
    "close": Command("&Close", "Close the image or folder. Your work is saved", ("Ctrl+W",)),
    "save": Command("Sa&ve", "Work saves itself after each change; this says where", (Key.Save,)),
    "import_dataset": Command("&Import Dataset…", "Read COCO, YOLO, VOC, labelme or mask files for the whole folder", ("Ctrl+Shift+I",)),
    "import_mask": Command("Import &Mask…", "Start from an existing mask, and correct it with strokes"),
    "import_strokes": Command("Import S&trokes…", "Read green and red strokes from a picture"),
    "export_mask": Command("&Export Mask…", "Write the mask on screen as a PNG at full size. Export Dataset writes a whole stack or folder", ("Ctrl+E",)),
    "export_cutout": Command("Export C&ut-out…", "Write the visible objects as a PNG, WebP or JPEG", ("Ctrl+Shift+E",)),
    "export_overlay": Command("Export Over&lay…", "Write the image with its objects outlined, for a report"),
    "export_table": Command("Export Me&asurements…", "Write this image's areas and intensities as a CSV table"),
    "export_folder": Command("Export &Dataset…", "Write the whole folder or stack as masks, COCO, YOLO, VOC, CSV, TIFF or cut-outs", ("Ctrl+Shift+D",)),
    "quit": Command("&Quit", "Quit. Your work is saved", ("Ctrl+Q",)),

    "undo": Command("&Undo", "Undo the last change", (Key.Undo,), "undo"),
    "redo": Command("&Redo", "Redo the change that was undone", (Key.Redo, "Ctrl+Shift+Z", "Ctrl+Y"), "redo"),
    "cancel": Command("Ca&ncel Stroke", "Drop the stroke being drawn, or else stop Find the Rest", ("Esc",)),
    "clear": Command("C&lear Strokes", "Remove this page's strokes and masks, but for those of locked objects", ("Ctrl+Shift+Backspace",), "trash"),
    "copy": Command("&Copy Cut-out", "Copy the cut-out to the clipboard", (Key.Copy,)),
    "paste": Command("&Paste Image", "Open the image on the clipboard", (Key.Paste,)),

    "paint_object": Command("&Object", "Mark what to keep, with the left button", (), "", "label"),
    "paint_background": Command("Back&ground", "Mark what to leave out. The right button always does", ("0",), "", "label"),
    "swap": Command("S&wap Object and Background", "Swap what the two buttons paint", ("X",)),
    **{name: Command(tool.text, tool.tip, (tool.key,), tool.icon, "tool") for name, tool in TOOLS.items()},
    "pixel_size": Command("&Pixel Size…", "Type the size of a pixel, for this image or for the whole folder"),
    "forget_scale": Command("&Remove Scale", "Measure in pixels again, or by the file's own scale"),
    "smaller": Command("&Smaller Brush", "Make the brush smaller", ("[", ",")),
    "larger": Command("Larger Br&ush", "Make the brush larger", ("]", ".")),

    "new_object": Command("&New Object", "Have the next stroke start a new object", ("N",), "add"),
    "delete_object": Command("&Delete Object", "Delete the selected objects and their strokes", ("Del", "Backspace", "Ctrl+Backspace"), "trash"),
    "remove_here": Command("Remove from This &Page", "Take the selected objects off this page of the stack alone", ("Shift+Del", "Shift+Backspace")),
    "end_object": Command("Remo&ve from Here On", "Take the selected objects off this page or frame and all later ones", ("Shift+E",)),
    "hide_object": Command("&Hide Object", "Hide the selected objects. They stay in masks and datasets, but not in cut-outs", ("H",), "hidden", "switch"),
    "lock_object": Command("&Lock Object", "Lock the selected objects, so that no stroke changes them", ("K",), "locked", "switch"),
    "merge_objects": Command("&Merge Objects", "Make one object of the selected ones. Shift+click selects several", ("J",)),
    "split_object": Command("&Split into Parts", "Make an object of each separate part of the selected one", ("Shift+J",)),
    "grow_object": Command("Next La&rger Mask", "Take the next larger thing that the selected object could be, such as the whole for a part. It raises its reach β", ("+", "=")),
    "shrink_object": Command("Next Small&er Mask", "Take the next smaller thing that the selected object could be. It lowers its reach β", ("-",)),
    "select_all": Command("Select &All Objects", "Select every object of this image", (Key.SelectAll,)),
    "crowd": Command("Cro&wd", "Mark the selected objects as COCO crowds: many things under one mask, which trainers leave out", (), "", "switch"),
    "clear_crowds": Command("Clear Crowds in the &Folder", "Take the crowd mark off every object of every image, as after an import from CVAT"),
    "choose_class": Command("Ch&oose Class", "Choose the selected objects' class by typing its name. Alt+1 to Alt+9 choose the first nine", ("/",)),
    "classes": Command("&Classes…", "Add, rename, order, merge and delete the folder's classes"),

    "find": Command("Fi&nd the Rest", "Suggest every other object like those that you have drawn on this image", ("Shift+F", "Ctrl+F")),
    "everywhere": Command("Select Similar &Everywhere", "Also select similar regions that no stroke touches", (), "", "switch"),
    "split": Command("S&plit Touching Regions", "Make an object of each round part of a clump", (), "", "switch"),
    "counted": Command("Each Region Is an &Object", "Count this class's regions one by one, as for cells. Untick it for a phase or the sky, which is one object", (), "", "switch"),
    "apply": Command("Apply &to the Others", "Learn from your objects, or from your strokes with Select Similar Everywhere, and label the other images or pages"),
    "fill_boxes": Command("Make Masks from &Boxes", "Let assist suggest a mask for each imported box that has none yet"),
    "propagate": Command("Propa&gate", "Carry the objects to the stack's other pages, or through the folder's frames", ("Shift+P",)),
    "fill_holes": Command("&Fill Holes", "Fill the holes that the objects have now"),
    "remove_specks": Command("&Remove Specks", "Remove tiny separate parts that hold no stroke"),
    "assist": Command("&Assist", "Let a pretrained model help to recognise objects", (), "", "switch"),
    "assist_model": Command("Assist &Model…", "Choose the size of the model, or a folder that holds one"),
    **{
        f"method:{name}": Command(method.title.replace("&", "&&"), "The default" if name == DEFAULT_METHOD else "From the paper, for comparison. It solves all strokes at once", (), "", "method")
        for name, method in METHODS.items()
    },

    "overlay": Command("&Result", "Show the result as a tint with an outline", ("V",), "overlay", "switch"),
    "strokes": Command("S&trokes", "Show the strokes", ("T",), "", "switch"),
    "names": Command("Names of Ob&jects", "Write each object's number and class on it", ("Shift+N",), "", "switch"),
    "boxes": Command("&Boxes round Objects", "Draw each object's bounding box", ("Shift+O",), "", "switch"),
    "by_class": Command("Colo&ur by Class", "Give each object its class's colour, in place of one that differs from its neighbours'", ("Shift+C",), "", "switch"),
    "superpixels": Command("&Superpixels", "Show the patches that strokes snap to", ("S",), "", "switch"),
    "links": Command("Pu&ll of the Last Stroke", "Show where the last stroke pulls towards the object or the background, and how strongly", ("G",), "", "switch"),
    "cutout": Command("&Cut-out", "Show the cut-out, and its options", ("C",), "cutout", "switch"),
    "table": Command("&Measurements", "Show the table of measurements for this page", ("Shift+M",), "", "switch"),
    "adjust": Command("Contrast and Cha&nnels", "Show the controls for contrast and channels", ("I",), "", "switch"),
    "zoom_in": Command("Zoom &In", "Zoom in", ("Ctrl++", "Ctrl+=")),
    "zoom_out": Command("Zoom &Out", "Zoom out", ("Ctrl+-",)),
    "fit": Command("&Fit to Window", "Fit the image to the window", ("F",), "fit"),
    "actual": Command("&Actual Pixels", "Zoom to 100%", ("Ctrl+1",)),
    "sidebar": Command("Side &Panel", "Show the side panel", ("F9",), "", "switch"),
    "theme:system": Command("As the &System", "Follow the system's theme", (), "", "theme"),
    "theme:light": Command("&Light", "Use the light theme", (), "", "theme"),
    "theme:dark": Command("&Dark", "Use the dark theme", (), "", "theme"),

    "previous": Command("&Previous Image", "Go to the previous image", ("A", "PgUp"), "previous"),
    "next": Command("&Next Image", "Go to the next image", ("D", "PgDown"), "next"),
    "unfinished": Command("Next &Unfinished Image", "Go to the next image that is not done", ("U",)),
    "least_sure": Command("Next Least Su&re Object", "Select this image's suggestions one by one, the least sure first", ("Y",)),
    "previous_slice": Command("Previous S&lice", "Go to the previous slice or page of the stack", ("Up",)),
    "next_slice": Command("Next &Slice", "Go to the next slice or page of the stack", ("Down",)),
    "previous_time": Command("Previous T&ime Point", "Go to the previous time point or page", ("Left",)),
    "next_time": Command("Next &Time Point", "Go to the next time point or page", ("Right",)),
    "previous_labelled": Command("Previous Page with W&ork", "Go to the previous page that has work on it", ("Shift+Left",)),
    "next_labelled": Command("Next Page with &Work", "Go to the next page that has work on it", ("Shift+Right",)),
    "play": Command("Pla&y", "Play the pages or frames as a clip, or stop", ("Shift+Space",), "play", "switch"),
    "done": Command("&Done", "Mark this image or page done, and go to the next unfinished one", ("W",), "done", "switch"),
    "empty": Command("Done and &Empty", "Mark this image or page done, if it has no objects in it", ("Shift+W",)),

    "keys": Command("&Keys", "List the keys and the pointer's gestures", ("F1",)),
    "about": Command("&About ScribbleCut", "Show the version and the licence"),
}

# A pair is a submenu, and "-" is a separator.
Menu = tuple[str, list["str | Menu"]]
MENUS: list[Menu] = [
    ("&File", ["open", "open_folder", ("Open &Recent", []), "sample", "-", "save", "close", "-",
               "import_dataset", "import_mask", "import_strokes", "-", "export_mask", "export_cutout",
               "export_overlay", "export_table", "export_folder", "-", "quit"]),
    ("&Edit", ["undo", "redo", "cancel", "clear", "-", "copy", "paste"]),
    ("&Tools", ["paint_object", "paint_background", "swap", "-", *TOOLS, "-", "smaller", "larger", "-",
                "pixel_size", "forget_scale"]),
    ("&Objects", ["new_object", "delete_object", "remove_here", "end_object", "-", "hide_object", "lock_object", "-", "grow_object", "shrink_object", "-",
                  "merge_objects", "split_object", "-", "select_all", "crowd", "clear_crowds", "-",
                  "choose_class", "classes"]),
    ("&Mask", ["find", "-", "everywhere", "counted", "split", "-", "apply", "propagate", "fill_boxes", "-",
               "fill_holes", "remove_specks", "-", "assist",
               "assist_model", "-", ("A&dvanced: Method", [f"method:{name}" for name in METHODS])]),
    ("&View", ["overlay", "strokes", "superpixels", "links", "cutout", "-", "names", "boxes", "by_class", "-",
               "zoom_in", "zoom_out",
               "fit", "actual", "-", "table", "adjust", "sidebar",
               ("T&heme", ["theme:system", "theme:light", "theme:dark"])]),
    ("&Go", ["previous", "next", "unfinished", "least_sure", "-", "previous_slice", "next_slice", "previous_time",
             "next_time", "previous_labelled", "next_labelled", "play", "-", "done", "empty"]),
    ("&Help", ["keys", "about"]),
]
# fmt: on

DIGITS = range(1, 10)  # alone they choose an object, and with Alt a class
GESTURES = {
    "Paint the object / the background": "Left / right button",
    "Select an object / several": "Ctrl+click or 1 to 9 / Shift+click",
    "Paint a new object / the selected one": "Ctrl+drag / Shift+drag",
    "An object's menu": "Ctrl+right click",
    "Choose a class": "Alt+1 to Alt+9",
    "Close a lasso's polygon / take a corner back": "Enter or double click / Backspace",
    "Erase": "A pen's eraser end",
    "Brush size": "Shift+wheel",
    "Pan": "Space+drag, middle drag, two-finger scroll",
    "Zoom about the pointer": "Wheel, pinch",
}
_ROLES = {"quit": QAction.MenuRole.QuitRole, "about": QAction.MenuRole.AboutRole}


class Actions(dict[str, QAction]):
    """One action for each command. Each part of the window connects the ones that it serves."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__()
        groups: dict[str, QActionGroup] = {}
        for name, command in COMMANDS.items():
            action = self[name] = QAction(command.text, window, checkable=bool(command.kind))
            action.setShortcuts(_sequences(command))
            action.setMenuRole(_ROLES.get(name, QAction.MenuRole.NoRole))
            action.setIconVisibleInMenu(False)
            action.setAutoRepeat(not command.kind and name not in ("empty", "delete_object"))
            keys = key_names(command)[:1]
            tip = with_platform_keys(command.tip)
            action.setToolTip(f"{tip} ({keys[0]})" if keys else tip)
            if command.kind not in ("", "switch"):
                if command.kind not in groups:
                    groups[command.kind] = QActionGroup(window)
                groups[command.kind].addAction(action)
        for number in DIGITS:
            self[f"object:{number}"] = QAction(window, shortcut=QKeySequence(str(number)))
            self[f"class:{number}"] = QAction(window, shortcut=QKeySequence(f"Alt+{number}"))
        window.addActions(list(self.values()))
        window.installEventFilter(_TypingGuard(window))
        self.menus: dict[str, QMenu] = {}
        for title, entries in MENUS:
            self._fill(window.menuBar().addMenu(title), entries)

    def serve(self, **handlers: Callable[[], object]) -> None:
        for name, handler in handlers.items():
            self[name].triggered.connect(lambda _=False, handler=handler: handler())

    def enable(self, enabled: bool, *names: str) -> None:
        for name in names:
            if self[name].isEnabled() != enabled:
                self[name].setEnabled(enabled)

    def refresh_icons(self) -> None:
        for name, command in COMMANDS.items():
            if command.icon:
                self[name].setIcon(icon(command.icon))

    def _fill(self, menu: QMenu, entries: list[str | Menu]) -> None:
        self.menus[menu.title().replace("&", "")] = menu
        menu.setToolTipsVisible(True)
        for entry in entries:
            if isinstance(entry, tuple):
                self._fill(menu.addMenu(entry[0]), entry[1])
            elif entry == "-":
                menu.addSeparator()
            else:
                menu.addAction(self[entry])


class _TypingGuard(QObject):
    """Leaves Backspace with any modifier to a field that is being typed in, as Qt does not."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Backspace:
            event.setAccepted(isinstance(QApplication.focusWidget(), QLineEdit | QAbstractSpinBox))
            return event.isAccepted()
        return False


def with_platform_keys(text: str) -> str:
    """Return a help text with its modifier keys named as on this platform's keyboard.

    On macOS, Qt's Ctrl is the Command key, and the key labelled Control makes a right click.
    """
    if sys.platform == "darwin":
        return text.replace("Ctrl+", "⌘+").replace("Alt+", "Option+")
    return text


def key_names(command: Command) -> list[str]:
    """Spell a command's keys as this platform does, without rare ones such as F14 for Undo."""
    names = (
        QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText) for keys in command.keys
    )
    return list(dict.fromkeys(names))


def _sequences(command: Command) -> list[QKeySequence]:
    """Return all of a command's keys without repeats, since Qt ignores one that is bound twice."""
    found: list[QKeySequence] = []
    for keys in command.keys:
        bound = [QKeySequence(keys)] if isinstance(keys, str) else QKeySequence.keyBindings(keys)
        found += [sequence for sequence in bound if sequence not in found]
    return found
