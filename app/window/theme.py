"""The light and dark looks."""

from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from .icons import icon_file

THEMES = ("system", "light", "dark")


class Colours(NamedTuple):
    panel: str
    field: str
    button: str
    line: str
    text: str
    faint: str
    accent: str
    chosen: str
    surround: str
    warning: str


# Text and faint text have a contrast of at least 4.5 on the panel (WCAG AA).
LIGHT = Colours(
    *("#f5f6f7", "#ffffff", "#fcfcfd", "#d3d7dc", "#1f2428"),
    *("#646c75", "#1673c9", "#d5e6f7", "#dfe2e6", "#fdeccb"),
)
DARK = Colours(
    *("#282b2f", "#1e2023", "#383c42", "#454a51", "#e6e8eb"),
    *("#9aa1aa", "#2f83d3", "#2c4661", "#17181a", "#574319"),
)

_STYLE = """
QMenuBar, QToolBar, QStatusBar {{ background: {panel}; }}
QToolBar {{ border: none; border-bottom: 1px solid {line}; padding: 4px 6px; spacing: 2px; }}
QToolBar::separator {{ background: {line}; width: 1px; margin: 6px; }}
QToolButton {{ border: 1px solid transparent; border-radius: 5px; padding: 4px; }}
QToolButton:hover, QToolButton:pressed {{ background: {line}; }}
QToolButton:checked:enabled {{ background: {chosen}; }}
QToolButton:focus, QSlider:focus {{ border: 1px solid {accent}; }}
QToolButton::menu-indicator {{ image: none; }}
QToolButton#small {{ padding: 1px; }}
QMenu {{ background: {panel}; border: 1px solid {line}; padding: 4px; }}
QMenu::item {{ padding: 3px 20px 3px 12px; border-radius: 4px; }}
QMenu::item:selected:enabled {{ background: {chosen}; color: {text}; }}
QMenu::indicator, QMenu::icon {{ left: 6px; }}
QMenu::separator {{ background: {line}; height: 1px; margin: 4px 8px; }}
QCheckBox::indicator, QMenu::indicator:non-exclusive {{
    border: 1px solid {faint}; border-radius: 3px; background: {field}; width: 12px; height: 12px;
}}
QCheckBox::indicator:checked, QMenu::indicator:non-exclusive:checked {{
    border-color: {accent}; background: {accent}; image: url("{tick}");
}}
QCheckBox::indicator:focus {{ border-color: {text}; }}
QCheckBox::indicator:disabled {{ border-color: {line}; background: {line}; }}
QStatusBar {{ border-top: 1px solid {line}; }}
QStatusBar::item {{ border: none; }}
QStatusBar QLabel {{ color: {faint}; padding: 0 6px; }}
QSplitter::handle {{ background: {line}; }}
QSlider {{ border: 1px solid transparent; border-radius: 5px; min-height: 18px; }}
QSlider::groove {{ height: 4px; border-radius: 2px; background: {line}; }}
QSlider::sub-page {{ border-radius: 2px; background: {accent}; }}
QSlider::handle {{ width: 14px; margin: -5px 0; border-radius: 7px; background: {accent}; }}
QSlider::sub-page:disabled, QSlider::handle:disabled {{ background: {line}; }}
QAbstractItemView#list {{ border: 1px solid {line}; border-radius: 5px; }}
QAbstractItemView#list:focus {{ border-color: {accent}; }}
QAbstractItemView#list::item:selected {{ background: {chosen}; color: {text}; }}
QLabel#heading {{ font-weight: 600; }}
QLabel#title {{ font-size: 22px; font-weight: 600; }}
QLabel#faint {{ color: {faint}; }}
QPushButton#primary {{
    background: {accent}; color: white; border: 1px solid {accent}; border-radius: 4px;
    padding: 4px 16px;
}}
QPushButton#primary:focus {{ border-color: {text}; }}
QFrame#notice, QFrame#problem {{ border: 1px solid {line}; border-radius: 7px; }}
QFrame#notice {{ background: {panel}; }}
QFrame#problem {{ background: {warning}; }}
"""


def apply_theme(window: QWidget, theme: str) -> None:
    """Give the application and its `window` the colours of one of THEMES."""
    system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    colours = DARK if theme == "dark" or (theme == "system" and system_is_dark) else LIGHT
    if QApplication.style().name() != "fusion":  # the one style that obeys a palette everywhere
        QApplication.setStyle("fusion")
    QApplication.setPalette(_palette(colours))
    window.setStyleSheet(
        _STYLE.format(tick=Path(str(icon_file("tick"))).as_posix(), **colours._asdict())
    )


def _palette(colours: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.button), QColor(colours.panel))
    text = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for roles, colour in (
        (text, colours.text),
        ((role.Base, role.AlternateBase, role.ToolTipBase), colours.field),
        ((role.Highlight, role.Accent, role.Link), colours.accent),
        ((role.HighlightedText,), "white"),
        ((role.PlaceholderText,), colours.faint),
        ((role.Dark,), colours.surround),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    disabled = QColor(colours.faint)
    disabled.setAlphaF(0.65)
    for each in text:
        palette.setColor(QPalette.ColorGroup.Disabled, each, disabled)
    return palette
