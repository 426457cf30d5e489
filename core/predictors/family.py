"""What the rest of the program needs to know about a family of assist models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import Stop

if TYPE_CHECKING:  # the window reads the table of models at launch, and these load numba
    from ..image.picture import Picture
    from .contract import Predictor

# Takes a picture, a model's folder and a stop function, and returns the predictor for that picture.
MakePredictor = Callable[["Picture", Path, Stop], "Predictor"]


class Release(NamedTuple):
    """One published model on the Hugging Face hub."""

    revision: str  # the commit of the publisher's repository that is downloaded
    size: int  # the bytes that are downloaded


@dataclass(frozen=True, eq=False)
class Family:
    """Models that the same code runs, such as the sizes of one network.

    Attributes
    ----------
    title, publisher : str
        The names of the family and of its maker, as the user reads them.
    files : tuple of str
        The files that a model's folder must hold. No others are downloaded.
    releases : mapping
        The published models, by their names on the hub.
    load_code : function
        Imports the family's code, and returns the function that makes its predictors. The import
        waits for this call because a runtime is slow to load.
    recognises : function
        Tells whether a folder that the user chose holds a model of this family. A folder that no
        family recognises is read as the default family's.
    tracker : str or None
        The package in `core/track` that follows objects from page to page with these models.
        Without one, propagation uses optical flow.
    """

    title: str
    publisher: str
    files: tuple[str, ...]
    releases: Mapping[str, Release]
    load_code: Callable[[], MakePredictor]
    recognises: Callable[[Path], bool] = lambda folder: False
    tracker: str | None = None
