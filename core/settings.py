"""What the user can adjust, with each method's defaults and slider ranges."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import NamedTuple

from .errors import InputError


class Range(NamedTuple):
    """A default, and the ends of its slider. The API accepts values beyond them."""

    default: float
    low: float
    high: float


@dataclass(frozen=True)
class Method:
    """A method's name in the menu, and the ranges of β and γ: None if it has no such weight."""

    title: str
    beta: Range | None
    gamma: Range | None


K = Range(100, 20, 1000)
K_STOPS = 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000  # of its slider
BETA = Range(3, 0, 5)  # of the default method
MAX_WEIGHT = 1e9  # far beyond this, rounding loses the affinities beside the links
MAX_COUNT = 2**31  # of pages, channels or pixels in saved work
DEFAULT_METHOD = "sncut-mrf"
_HARD_LINKS = Range(100, 0, 1000)  # the paper's β per pair; results barely change above 10
# The paper's methods have defaults from grid searches on the 76 photos of docs/methods/solver.md.
METHODS = {
    DEFAULT_METHOD: Method("SNCut&MRF, predicted links", BETA, Range(0.05, 0, 2)),
    "sncut-mrf-plain": Method("SNCut&MRF, stroke links only", Range(1, 0, 10), Range(0.03, 0, 1)),
    "kernel-cut": Method("Kernel Cut", None, Range(0.3, 0, 5)),
    "ssncut": Method("SSNCut", Range(0.003, 0, 0.1), None),
    "sncut": Method("SNCut", _HARD_LINKS, None),
    "cl-ncut": Method("NCut with cannot-links", _HARD_LINKS, None),
    "ml-ncut": Method("NCut with must-links", Range(10_000, 0, 100_000), None),
    "ncut": Method("NCut", None, None),
}


@dataclass(frozen=True)
class Settings:
    """The solver's parameters, checked on construction. `Segmenter.segment` describes each.

    A weight of None stands for the method's default, except that `beta_ant` defaults to β.
    """

    method: str = DEFAULT_METHOD
    k: float = K.default
    beta: float | None = None
    gamma: float | None = None
    beta_ant: float | None = None
    elementwise: bool = False
    everywhere: bool = False
    channels: tuple[int, ...] | None = None  # the channels that "everywhere" sees; None is all

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in METHODS:
            raise InputError(f"method must be one of {', '.join(METHODS)}, not {self.method!r}")
        store = partial(object.__setattr__, self)  # as plain Python values, which can be saved
        store("k", require_number("k", self.k, positive=True))
        store("elementwise", bool(self.elementwise))
        store("everywhere", bool(self.everywhere))
        for name in ("beta", "gamma", "beta_ant"):
            if getattr(self, name) is not None:
                store(name, require_number(name, getattr(self, name)))
                if getattr(self, name) > MAX_WEIGHT:
                    raise InputError(f"{name} must be at most {MAX_WEIGHT:g}")
        if self.channels is not None:
            store("channels", tuple(sorted(set(checked_channels(self.channels)))))

    @property
    def classifies(self) -> bool:
        """Whether the pixel classifier predicts the links, which needs no superpixels."""
        return self.everywhere and self.method == DEFAULT_METHOD

    @property
    def must_link_weight(self) -> float:
        """The β of must-links: the user's, or else the method's default."""
        return _weight_or_default(self.beta, METHODS[self.method].beta)

    @property
    def cannot_link_weight(self) -> float:
        return self.must_link_weight if self.beta_ant is None else self.beta_ant

    @property
    def potts_weight(self) -> float:
        """The γ of the Potts term: the user's, or else the method's default."""
        return _weight_or_default(self.gamma, METHODS[self.method].gamma)


def require_number(name: str, value: object, *, positive: bool = False) -> float:
    """Return `value` as a float, if it is finite and at least 0, or above 0 with `positive`."""
    try:
        number = float(value) if isinstance(value, Real) else math.nan
    except OverflowError:
        raise InputError(f"{name} is too large") from None
    if not math.isfinite(number) or number < 0 or (positive and number == 0):
        expected = "above 0" if positive else "of 0 or more"
        raise InputError(f"{name} must be a finite number {expected}, not {value!r}")
    return number


def require_whole(name: str, value: object, low: int = 0, high: int = MAX_COUNT) -> int:
    """Return `value` as an int, if it is a whole number from `low` to `high`."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def require_text(name: str, value: object) -> str:
    """Return `value` as a str, if it is text that UTF-8 can hold, as saved files must."""
    if not isinstance(value, str) or re.search("[\ud800-\udfff]", value):
        raise InputError(f"{name} must be valid Unicode text, not {value!r}")
    return str(value)


def checked_channels(channels: object) -> tuple[int, ...]:
    """Return a caller's list of channels as a tuple of ints."""
    if not isinstance(channels, Iterable):
        raise InputError(f"channels must be a list of numbers, not {channels!r}")
    return tuple(require_whole("each of the channels", channel) for channel in channels)


def _weight_or_default(value: float | None, parameter: Range | None) -> float:
    if parameter is None:
        return 0.0
    return parameter.default if value is None else value
