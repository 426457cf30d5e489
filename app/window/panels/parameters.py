"""The chosen object's sliders for β, γ and k, and the switch for assist."""

from functools import partial

from scribblecut.core.settings import DEFAULT_METHOD, K_STOPS, MAX_WEIGHT, METHODS, K

from ..commands import Actions
from ..editor import Editor
from ..tools import Tools
from .controls import Section, action_checkbox, text_label
from .slider import LabelledSlider

_SLIDERS = {
    "beta": (
        "Reach  β",
        "How far this object's strokes spread. At 0 they take only the patches under them.",
    ),
    "gamma": ("Smoothness  γ", "How much this object's outline is smoothed."),
    "k": ("Snap size  k", "How large the patches are that strokes snap to. S shows them."),
}


class ParameterSection(Section):
    """Shows the sliders while the page has strokes for them to act on, or its superpixels show."""

    def __init__(self, editor: Editor, tools: Tools, actions: Actions) -> None:
        super().__init__("Mask")
        self._editor, self._tools = editor, tools
        self._method = ""
        self._superpixels = actions["superpixels"]
        self._method_label = text_label(style="faint", wrap=True)
        self.add(self._method_label)
        assist = actions["assist"]
        self.add(switch := action_checkbox(assist))
        assist.changed.connect(lambda: switch.setText(assist.iconText()))  # it names the model
        self.sliders: dict[str, LabelledSlider] = {}
        for name, (title, tip) in _SLIDERS.items():
            stops = K_STOPS if name == "k" else ()
            slider = self.sliders[name] = LabelledSlider(
                title, tip, K, logarithmic=True, typed=(1, MAX_WEIGHT), stops=stops
            )
            slider.pressed.connect(editor.begin_drag)
            slider.released.connect(editor.end_drag)
            slider.changed.connect(partial(self._set, name))
            self.add(slider)
        self.sliders["k"].pressed.connect(partial(editor.project.solver.hold_k, True))
        self.sliders["k"].released.connect(partial(editor.project.solver.hold_k, False))
        editor.stepped.connect(self._refresh)
        tools.changed.connect(self._refresh)
        self._superpixels.toggled.connect(self._refresh)

    def _set(self, name: str, value: float) -> None:
        """Change a setting. A default is stored as None, so the work equals one never adjusted."""
        default = name != "k" and value == getattr(METHODS[self._method], name).default
        changes, editor = {name: None if default else value}, self._editor
        labels = None if self._tools.teaching else [self._tools.object]
        editor.drag(lambda document: document.configure(editor.index, changes, labels))

    def _refresh(self) -> None:
        if (image := self._editor.image) is None:
            return
        page, label, work = image.page, self._tools.object, image.document.work
        found = page.classification if self._tools.teaching else None
        settings = found.settings if found else page.settings_of(label)
        method, is_one = METHODS[settings.method], not (found or page.all_at_once)
        if found:
            is_needed = found.has_examples and work.takes_examples(image.index, page)
        else:
            is_needed = bool(page.strokes or page.picture) or self._superpixels.isChecked()
        several = is_needed and is_one and len({*work.by_id, *page.suggested.areas, label}) > 1
        self.heading.setText(f"Mask of object {label}" if several else "Mask")
        used = {"beta": method.beta, "gamma": method.gamma, "k": not settings.classifies}
        for name, slider in self.sliders.items():
            slider.setVisible(is_needed and bool(used[name]))
            slider.setEnabled(not (is_one and label in work.locked))
        if settings.method != self._method:
            self._method = settings.method
            self._method_label.setText(f"Method: {method.title}")
            self._method_label.setVisible(settings.method != DEFAULT_METHOD)
            self.sliders["beta"].set_span(method.beta or K)
            self.sliders["gamma"].set_span(method.gamma or K)
        self.sliders["k"].set_value(settings.k)
        self.sliders["beta"].set_value(settings.must_link_weight)
        self.sliders["gamma"].set_value(settings.potts_weight)
