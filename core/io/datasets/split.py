"""The seeded split of a dataset into training and validation images."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

from ...errors import InputError

TRAIN, VAL = "train", "val"
_SIDE_FOLDER = re.compile(r"(^|/)((?P<train>train(ing)?)|val(id|idation)?)\d*/", re.IGNORECASE)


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

        Each is drawn from the name and the seed alone, so other images do not move it. A dataset
        that came with subfolders for both sides keeps those. Only where a side would be empty,
        which no trainer accepts, does the image nearest to it cross over.
        """
        draws = {name: self._draw(name) for name in names}
        sides = {name: VAL if draw < self.share else TRAIN for name, draw in draws.items()}
        if not (self.share and draws):
            return sides
        folders = {name: found for name in draws if (found := _SIDE_FOLDER.search(name))}
        given = {name: TRAIN if found[TRAIN] else VAL for name, found in folders.items()}
        if len(set(given.values())) == 2:
            return sides | given
        ranked = sorted(draws, key=draws.__getitem__)
        return sides | {ranked[0]: VAL} | {ranked[-1]: TRAIN}  # so an only image is for training

    def _draw(self, name: str) -> float:
        digest = hashlib.sha256(os.fsencode(f"{self.seed}/{name}")).digest()
        return int.from_bytes(digest[:8]) / 2**64
