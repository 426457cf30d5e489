"""The examples that a search is given, and the objects that it finds. This loads no solver."""

from typing import NamedTuple

from ..masks.runs import Runs

NO_CLASS = 0  # the class of what is known not to be wanted
DEFAULT_EAGERNESS = 0.5  # from 0 for the fewest suggestions to 1 for the most


class Example(NamedTuple):
    """An object that the user made or, with NO_CLASS, a suggestion that the user deleted."""

    mask: Runs
    class_id: int


class Found(NamedTuple):
    """One suggested object, with the probability that it is wanted."""

    mask: Runs
    class_id: int
    confidence: float
