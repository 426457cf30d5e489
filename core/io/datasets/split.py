"""Which images a model is trained on, and which it is validated and tested on."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...errors import InputError

SIDES = TRAIN, VAL, TEST = "train", "val", "test"
_SIDE_NAME = re.compile(
    r"(.+[-_])?((?P<train>train(ing)?)|(?P<val>val(id|idation)?)|(?P<test>test(ing)?))\d*",
    re.IGNORECASE,
)


def side_of(names: Sequence[str]) -> str:
    """The side that the last of such names as `valid` or `instances_train2017` gives, or ""."""
    found = next(filter(None, map(_SIDE_NAME.fullmatch, reversed(names))), None)
    return next(side for side in SIDES if found[side]) if found else ""


@dataclass(frozen=True)
class Split:
    """`share` is each image's chance of going to validation.

    At 0 there is no split, and at None only the one that the images came with. That is `given`, by
    their names, or else by their subfolders.
    """

    share: float | None = None
    seed: int = 0
    given: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 <= (self.share or 0) < 1:
            raise InputError(
                f"the validation share must be at least 0 and below 1, as in 0.2, not {self.share}"
            )

    def sides(self, names: Iterable[str]) -> dict[str, str]:
        """One of SIDES for each image's name.

        Each is drawn from the name and the seed alone, so other images do not move it. Only where
        a side would be empty, which no trainer accepts, does the image nearest to it cross over.
        """
        draws = {name: self._draw(name) for name in names}
        sides = {name: VAL if draw < (self.share or 0) else TRAIN for name, draw in draws.items()}
        given = {name: self.given.get(name) or side_of(name.split("/")[:-1]) for name in draws}
        if self.share != 0 and TRAIN in given.values():
            # Without a side for validation, that is drawn from the training images.
            kept = SIDES if VAL in given.values() else (TEST,)
            sides |= {name: side for name, side in given.items() if side in kept}
            if VAL in kept:
                return sides
        if self.share and (free := [name for name in draws if sides[name] != TEST]):
            free.sort(key=draws.__getitem__)
            sides |= {free[0]: VAL} | {free[-1]: TRAIN}  # so an only image is for training
        return sides

    def _draw(self, name: str) -> float:
        digest = hashlib.sha256(os.fsencode(f"{self.seed}/{name}")).digest()
        return int.from_bytes(digest[:8]) / 2**64
