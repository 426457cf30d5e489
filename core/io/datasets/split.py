"""Which images a model is trained on, and which it is validated and tested on."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from posixpath import dirname
from typing import Literal

import msgspec

from ...errors import InputError

SIDES = TRAIN, VAL, TEST = "train", "val", "test"
DatasetSplit = Literal["train", "val", "test", ""]
_SIDE_NAME = re.compile(
    r"(.+[-_])?((?P<train>train(ing)?)|(?P<val>val(id|idation)?)|(?P<test>test(ing)?))\d*",
    re.IGNORECASE,
)


def side_of(names: Sequence[str]) -> str:
    """Return the side of the last name that is like `valid` or `instances_train2017`, or ""."""
    found = next(filter(None, map(_SIDE_NAME.fullmatch, reversed(names))), None)
    return next(side for side in SIDES if found[side]) if found else ""


def subfolder_side(name: str) -> str:
    """Return the side that the subfolders in an image's name give, as in `val/a.jpg`, or ""."""
    return side_of(name.split("/")[:-1])


class Placement(msgspec.Struct, frozen=True, omit_defaults=True):
    """What decides an image's side. It is remembered, so that a rename changes nothing."""

    first_name: str  # its name in the folder when it first had a side, which is drawn from this
    side: DatasetSplit = ""  # the one that it was imported with
    digest: str = ""  # of its file, by which it is known under another name


def follow_renames(
    known: Mapping[str, Placement], digests: Mapping[str, str]
) -> dict[str, Placement]:
    """Return the `known` placements, with one for each image that now has these `digests`.

    Both are by name. An image is known by its contents or, if it was edited, by its name. One that
    was moved into another side's subfolder starts afresh, since the user meant it to change sides.
    """
    present = set(digests.values())
    by_digest = {placement.digest: placement for placement in known.values()}
    result = {name: old for name, old in known.items() if old.digest not in present}
    for name, digest in digests.items():
        if name in known and known[name].digest == digest:
            old = known[name]
        else:
            old = by_digest.get(digest) or result.get(name, Placement(name))
        if subfolder_side(name) not in ("", subfolder_side(old.first_name)):
            old = Placement(name)
        result[name] = msgspec.structs.replace(old, digest=digest)
    return result


@dataclass(frozen=True)
class Split:
    """How to divide a dataset. `share` is each image's chance of going to validation.

    At 0 there is no split, and at None only the one that the images came with.
    """

    share: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= (self.share or 0) < 1:
            raise InputError(
                f"the validation share must be at least 0 and below 1, as in 0.2, not {self.share}"
            )

    def sides(
        self,
        classes: Mapping[str, Set[str]],
        placements: Mapping[str, Placement],
        frames: Set[str] = frozenset(),
    ) -> dict[str, str]:
        """Return one of SIDES for each image, given the names of the `classes` that each holds.

        Images go by their names. A subfolder with some known `frames` is a clip, whose images are
        too alike to score each other. So it is drawn as a whole, unless there is nothing else.
        """
        placed = {name: placements.get(name, Placement(name)) for name in classes}
        kept = self._given_sides(placed)
        if not self.share:
            return {name: kept.get(name, TRAIN) for name in classes}
        clips, free = set(map(dirname, frames)), [name for name in classes if name not in kept]
        if len(set(map(dirname, free))) == 1 and TRAIN not in kept.values():
            clips = set()
        unit_of = {name: name for name in classes}
        draws, held = {}, defaultdict[str, set[str]](set)
        for name in free:
            first = placed[name].first_name
            if dirname(name) in clips:
                unit_of[name], first = f"{dirname(name)}/", f"{dirname(first)}/"
            draws[unit_of[name]] = self._draw(first)
        for name, unit in unit_of.items():
            held[unit] |= classes[name]
        sides = self._drawn_sides(draws, held, kept)
        return {name: sides[unit] for name, unit in unit_of.items()}

    def _drawn_sides(
        self, draws: Mapping[str, float], classes: Mapping[str, Set[str]], kept: dict[str, str]
    ) -> dict[str, str]:
        """Return the `kept` sides, and one for each image or clip that has one of the `draws`.

        A side follows from the draw alone, so other images do not move it. Only where a class would
        be missing from training, or a side would be empty, does the nearest one cross over.
        """
        share = self.share or 0
        sides = kept | {name: VAL if draw < share else TRAIN for name, draw in draws.items()}
        order = sorted(draws, key=draws.__getitem__)
        if TRAIN not in sides.values():
            sides[order[-1]] = TRAIN
        trained = Counter(kind for name in sides if sides[name] == TRAIN for kind in classes[name])
        for name in reversed(order):
            if not all(trained[kind] for kind in classes[name]):
                sides[name] = TRAIN
                trained.update(classes[name])
        if VAL not in sides.values() and len(order) > 1:
            spare = [name for name in order if all(trained[kind] > 1 for kind in classes[name])]
            sides |= dict.fromkeys(spare[:1], VAL)
        return sides

    def _given_sides(self, placed: Mapping[str, Placement]) -> dict[str, str]:
        """Return the sides that images came with and keep, from an import or their subfolders."""
        given = {name: p.side or subfolder_side(p.first_name) for name, p in placed.items()}
        if self.share == 0 or TRAIN not in given.values():
            return {}
        # A split with no side for validation has that drawn from its training images.
        kept = SIDES if VAL in given.values() else (TEST,)
        return {name: side for name, side in given.items() if side in kept}

    def _draw(self, name: str) -> float:
        """Return a number from 0 to 1 that looks random, but follows from `name` and the seed."""
        digest = hashlib.sha256(os.fsencode(f"{self.seed}/{name}")).digest()
        return int.from_bytes(digest[:8]) / 2**64
