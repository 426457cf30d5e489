"""The seeded split of a dataset into training and validation images."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass

from ...errors import InputError

TRAIN, VAL = "train", "val"


@dataclass(frozen=True)
class Split:
    """`share` is each image's chance of going to validation. At 0 there is no split."""

    share: float = 0
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.share < 1:
            raise InputError(
                f"the validation share must be at least 0 and below 1, as in 0.2, not {self.share}"
            )

    def sides(self, names: Iterable[str]) -> dict[str, str]:
        """TRAIN or VAL for each image's name.

        Each is drawn from the name and the seed alone, so other images do not move it. Only where
        a side would be empty, which no trainer accepts, does the image nearest to it cross over.
        """
        draws = {name: self._draw(name) for name in names}
        sides = {name: VAL if draw < self.share else TRAIN for name, draw in draws.items()}
        if self.share and (ranked := sorted(draws, key=draws.__getitem__)):
            sides[ranked[0]] = VAL
            sides[ranked[-1]] = TRAIN  # also an only image
        return sides

    def _draw(self, name: str) -> float:
        digest = hashlib.sha256(os.fsencode(f"{self.seed}/{name}")).digest()
        return int.from_bytes(digest[:8]) / 2**64
