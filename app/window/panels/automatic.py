"""The side panel's controls for the three automatic tools, and for Apply."""

from scribblecut.core.find.examples import DEFAULT_EAGERNESS
from scribblecut.core.settings import Range

from ..commands import Actions
from ..editor import Editor
from .controls import Section, action_checkbox, action_push_button, text_label
from .slider import LabelledSlider

# What each tool is for. Each has to fit on one line, since a label that wraps lets a long list of
# objects push this section off the screen.
_ADVICE = {
    "everywhere": "One colour or texture: tissue, specks",
    "find": "Things like yours: people, fruit",
    "propagate": "The same things in other frames",
}
_GAP = 6  # pixels under a line of advice, so that it is seen to belong to the control above
_EAGERNESS_TIP = "How readily something is suggested. To the right, less sure objects come too."


class AutomaticSection(Section):
    """Offers each automatic tool that suits the page, as one control with a line of advice.

    Once "everywhere" or a search is at work on the page, the other tools and the advice give up
    their room to its settings.
    """

    def __init__(self, editor: Editor, actions: Actions) -> None:
        super().__init__("Get the rest")
        self._editor, self._cutout = editor, actions["cutout"]
        self._finder = editor.project.finder
        self.controls = {
            "everywhere": action_checkbox(actions["everywhere"]),
            "find": action_push_button(actions["find"], "Find the rest"),
            "propagate": action_push_button(actions["propagate"], "Propagate"),
        }
        self._advice = {name: text_label(text, "faint") for name, text in _ADVICE.items()}
        self.eagerness = LabelledSlider(
            "Fewer or more", _EAGERNESS_TIP, Range(100 * DEFAULT_EAGERNESS, 0, 100)
        )
        self.apply = action_push_button(actions["apply"], "Apply to the others")
        for name, control in self.controls.items():
            self._advice[name].setContentsMargins(0, 0, 0, _GAP)
            self.add(control, self._advice[name])
        self.add(self.eagerness, self.apply)
        self.eagerness.changed.connect(lambda value: self._finder.set_eagerness(value / 100))
        editor.stepped.connect(self._refresh)
        self._cutout.toggled.connect(self._refresh)
        self._finder.changed.add(self._refresh)

    def _refresh(self) -> None:
        page, has_others = self._editor.page, self._editor.has_others
        if page is not None and page.classification:
            offered = {"everywhere"}
        elif self._finder.active:
            offered = {"find"}
        elif self._cutout.isChecked():  # the object is there, and at most wanted in other photos
            offered = set()
        else:
            offered = {"everywhere", "find", "propagate"} if has_others else {"everywhere", "find"}
        for name, control in self.controls.items():
            control.setVisible(name in offered)
            self._advice[name].setVisible(name in offered and len(offered) > 1)
        self.eagerness.setVisible(self._finder.active)
        self.eagerness.set_value(round(100 * self._finder.eagerness, 6))
        self.apply.setVisible(has_others)
        self.setVisible(bool(offered) or has_others)
