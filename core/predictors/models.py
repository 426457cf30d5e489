"""The table of assist models, and what a model's name or folder stands for.

The window imports this at launch, so neither it nor an entry may load numba, SciPy or a runtime.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import Stop, never
from .family import Family, Release
from .sam.entry import SAM

if TYPE_CHECKING:
    from ..image.picture import Picture
    from .contract import Predictor

FAMILIES: list[Family] = [SAM]
DEFAULT_FAMILY = FAMILIES[0]
DEFAULT_MODEL = next(iter(DEFAULT_FAMILY.releases))

Assist = bool | str | os.PathLike[str]  # off, the default model, or a model's name or folder


def model_name(assist: Assist) -> str | None:
    """Return the name or folder of the model that an `assist` option asks for, if any."""
    return None if not assist else DEFAULT_MODEL if assist is True else os.fspath(assist)


def releases() -> dict[str, Release]:
    """Return the published models of all families by name, with the default first."""
    return {name: release for family in FAMILIES for name, release in family.releases.items()}


def family_of(model: str) -> Family:
    """Return the family that lists this name or recognises this folder, or else the default."""
    is_folder = os.path.isdir(model)  # noqa: PTH112  (`Path("")` would be the current folder)
    for family in FAMILIES:
        if model in family.releases or (is_folder and family.recognises(Path(model))):
            return family
    return DEFAULT_FAMILY


def load_predictor(picture: "Picture", model: str, cancelled: Stop = never) -> "Predictor":
    """Return the predictor of a model for one picture, after a download if one is needed."""
    from .hub import model_folder  # which imports this module

    return family_of(model).load_code()(picture, model_folder(model), cancelled)
