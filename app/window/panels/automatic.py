"""The side panel's choice between the three automatic tools, with the chosen one's controls."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QRadioButton, QWidget

from scribblecut.core.document.page import Page
from scribblecut.core.document.suggestions import Origin
from scribblecut.core.find.examples import DEFAULT_EAGERNESS
from scribblecut.core.settings import Range

from ..commands import Actions
from ..editor import Editor
from .controls import Section, action_checkbox, action_push_button, control, text_label
from .slider import LabelledSlider

# For each tool's command: what it gets, and the pictures that it suits. The lines are broken here,
# since a label that wraps lets a long list of objects push this section off the screen.
_CHOICES = {
    "find": ("Separate things like these", "For people, fruit or cells.\nDraw one of them first."),
    "everywhere": (
        "All of this colour or texture",
        "For tissue, sky or countless specks.\nDraw on a few patches.",
    ),
    "propagate": (
        "The same things in other frames",
        "For a stack or a video.\nDraw them in one frame first.",
    ),
}
_EAGERNESS_TIP = "How readily something is suggested. To the right, less sure objects come too."


class AutomaticSection(Section):
    """Choosing a tool only shows its controls, and changes no work.

    A stack starts with propagation and anything else with find. The choice then follows whichever
    tool is used, or has left its suggestions on the page. `regions` belongs to "everywhere".
    """

    def __init__(self, editor: Editor, actions: Actions, regions: QWidget) -> None:
        super().__init__("Get the rest")
        self._editor, self._actions, self._regions = editor, actions, regions
        self._finder = editor.project.finder
        self._place: Path | None = None  # the folder, or the image alone, that the choice is for
        self._used: str | None = None
        self.choices = {
            name: control(QRadioButton(text), tip) for name, (text, tip) in _CHOICES.items()
        }
        self.eagerness = LabelledSlider(
            "Fewer or more", _EAGERNESS_TIP, Range(100 * DEFAULT_EAGERNESS, 0, 100)
        )
        self.eagerness.changed.connect(lambda value: self._finder.set_eagerness(value / 100))
        self.controls = {
            "find": action_push_button(actions["find"], "Find the rest"),
            "everywhere": action_checkbox(actions["everywhere"]),
            "propagate": action_push_button(actions["propagate"], "Propagate"),
        }
        self.apply = action_push_button(actions["apply"], "Apply to the others")
        self._advice = text_label(style="faint")
        self.add(*self.choices.values(), self._advice, *self.controls.values())
        self.add(self.eagerness, regions, self.apply)
        for name, choice in self.choices.items():
            choice.toggled.connect(self._show_controls)
            actions.serve(**{name: partial(choice.setChecked, True)})
        editor.stepped.connect(self._follow_page)
        actions["cutout"].toggled.connect(self._show_controls)
        self._finder.changed.add(self._show_controls)

    def _follow_page(self) -> None:
        image, folder = self._editor.image, self._editor.project.folder
        if image is None:
            return
        place, used = folder.path if folder else image.path, _tool_used_on(image.page)
        if place != self._place:
            usual = "propagate" if image.shown.picture.pages > 1 else "find"
            self.choices[used or usual].setChecked(True)
        elif used and used != self._used:
            self.choices[used].setChecked(True)
        self._place, self._used = place, used
        self._show_controls()

    def _show_controls(self) -> None:
        chosen = next((name for name, choice in self.choices.items() if choice.isChecked()), "find")
        has_others, is_teaching = self._editor.has_others, chosen == self._used == "everywhere"
        is_finding = chosen == "find" and self._finder.active
        # Whoever checks a cut-out has an object already, and at most wants it in other photos.
        may_choose = is_finding or is_teaching or not self._actions["cutout"].isChecked()
        may_apply = has_others and (chosen == "find" or is_teaching)
        for name, choice in self.choices.items():
            choice.setVisible(may_choose and (has_others or name != "propagate"))
            self.controls[name].setVisible(may_choose and name == chosen)
        self._advice.setText(_CHOICES[chosen][1])
        self._advice.setVisible(may_choose and not is_finding)  # the slider takes its room
        self.eagerness.setVisible(is_finding)
        self.eagerness.set_value(round(100 * self._finder.eagerness, 6))
        self._regions.setVisible(is_teaching)
        self.apply.setVisible(may_apply)
        self.setVisible(may_choose or may_apply)


def _tool_used_on(page: Page) -> str | None:
    """Return the command of the automatic tool that has worked on a page, if one has."""
    if page.classification:
        return "everywhere"
    origins = {group.origin for group in page.suggestions}
    if Origin.FIND in origins:
        return "find"
    return "propagate" if Origin.PROPAGATION in origins else None
