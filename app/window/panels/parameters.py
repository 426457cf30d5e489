"""The sliders for k, β and γ, and the switches that change how the mask is found."""

from dataclasses import replace
from functools import partial
from typing import Any

from scribblecut.core.settings import DEFAULT_METHOD, MAX_WEIGHT, METHODS, K

from ..commands import Actions
from ..editor import Editor
from .controls import Section, action_checkbox, text_label
from .slider import LabelledSlider

_SLIDERS = {
    "k": (
        "Region size  k",
        "How large the superpixels are. Lower follows fine detail, and higher gives simpler "
        "shapes. S shows them.",
    ),
    "beta": (
        "Stroke pull  β",
        "The weight of the signed links. Higher draws regions to the strokes that they resemble, "
        "and lower leaves more to the image's own edges. G shows the links.",
    ),
    "gamma": (
        "Smoothness  γ",
        "The cost of a boundary. Higher gives a shorter outline that keeps to strong edges.",
    ),
}


class ParameterSection(Section):
    def __init__(self, editor: Editor, actions: Actions) -> None:
        super().__init__("Mask")
        self._editor = editor
        self._method = ""
        self._method_label = text_label(style="faint", wrap=True)
        self.add(self._method_label)
        self.sliders: dict[str, LabelledSlider] = {}
        for name, (title, tip) in _SLIDERS.items():
            slider = self.sliders[name] = LabelledSlider(
                title, tip, K, logarithmic=True, typed=(1, MAX_WEIGHT)
            )
            slider.pressed.connect(editor.begin_drag)
            slider.released.connect(editor.end_drag)
            slider.changed.connect(partial(self._set, name))
            self.add(slider)
        self._split = action_checkbox(actions["split"])
        self.add(action_checkbox(actions["everywhere"]), self._split)
        self.add(action_checkbox(actions["assist"], "Assist with SAM 2.1"))
        editor.stepped.connect(self._refresh)

    def _set(self, name: str, value: float) -> None:
        """A default is stored as None, which keeps the work equal to one never adjusted."""
        default = name != "k" and value == getattr(METHODS[self._method], name).default
        change: dict[str, Any] = {name: None if default else value}
        self._editor.drag(
            lambda work: work.set_settings(replace(work.committed.settings, **change))
        )

    def _refresh(self) -> None:
        if (work := self._editor.work) is None:
            return
        settings, method = work.settings, METHODS[work.settings.method]
        if settings.method != self._method:
            self._method = settings.method
            self._method_label.setText(f"Method: {method.title}")
            self._method_label.setVisible(settings.method != DEFAULT_METHOD)
            for name, span in (("beta", method.beta), ("gamma", method.gamma)):
                self.sliders[name].setVisible(span is not None)
                self.sliders[name].set_span(span or K)
        self.sliders["k"].set_value(settings.k)
        self.sliders["beta"].set_value(settings.must_link_weight)
        self.sliders["gamma"].set_value(settings.potts_weight)
        self._split.setVisible(settings.everywhere)
