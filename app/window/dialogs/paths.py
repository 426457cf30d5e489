"""Asking for a file or a folder."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from scribblecut.core.io.listing import IMAGE_SUFFIXES


def ask_image(parent: QWidget, title: str, start: Path) -> Path | None:
    patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in IMAGE_SUFFIXES)
    return ask_file(parent, title, start, f"Images ({patterns})")


def ask_file(parent: QWidget, title: str, start: Path, kinds: str) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(
        parent,
        title,
        str(start),
        f"{kinds};;All files (*)",
        options=QFileDialog.Option.HideNameFilterDetails,
    )
    return Path(name) if name else None


def ask_folder(parent: QWidget, title: str, start: Path) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, str(start))
    return Path(name) if name else None


def ask_output(parent: QWidget, title: str, start: Path, suffixes: tuple[str, ...]) -> Path | None:
    """Ask for a file to write. The dialog adds the suffix itself, so it asks before overwriting."""
    kinds = {f"{suffix[1:].upper()} (*{suffix})": suffix[1:] for suffix in suffixes}
    dialog = QFileDialog(parent, title, str(start.parent), ";;".join(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffixes[0])
    dialog.selectFile(start.name + suffixes[0])
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kinds[kind]))
    chosen = dialog.selectedFiles() if dialog.exec() else []
    dialog.deleteLater()
    return Path(chosen[0]) if chosen else None
