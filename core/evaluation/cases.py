"""Reading a data set: a folder of `images/`, `truth/` and, if people drew some, `strokes/`."""

import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bytes
from ..errors import InputError
from ..image.picture import Picture
from ..io.images.mask_files import MaskFile
from ..io.images.mask_ids import Numbering
from ..io.images.mask_labels import WHITE, has_equal_channels
from ..io.images.masks import require_same_size
from ..io.images.reader import read_image
from ..io.images.stroke_picture import read_strokes
from ..io.listing import list_images
from ..masks.runs import combine
from .metrics import OBJECT, UNSCORED
from .scribbles import generate_strokes
from .styles import STYLES


class LoadedCase(NamedTuple):
    """An image with its truth and strokes, as read from the files of a `Case`."""

    name: str
    picture: Picture
    truth: Bytes  # OBJECT, UNSCORED or 0
    strokes: NDArray[np.int16]  # as `segment` takes them


@dataclass(frozen=True)
class Case:
    """An image and the files that go with it. `strokes` is None if the set has none at all."""

    image: Path
    truth: tuple[Path, ...]
    strokes: tuple[Path, ...] | None

    @property
    def files(self) -> tuple[Path, ...]:
        return self.image, *self.truth, *(self.strokes or ())

    def load(self, style: str | None = None, seed: int = 0) -> LoadedCase:
        """Read the files. Raises InputError if one is missing or unusable.

        With a `style`, or if the set has no strokes, they are generated from the image's name and
        `seed`.
        """
        picture = read_image(self.image)
        truth_path = self._only(self.truth, "truth")
        truth = read_truth(truth_path, picture.shape)
        if not (truth == OBJECT).any():
            raise InputError(f"{truth_path}: the truth has no object")
        if style is None and self.strokes is not None:
            strokes = read_strokes(self._only(self.strokes, "strokes"), picture).dense(np.int16)
        else:
            rng = np.random.default_rng([seed, zlib.crc32(bytes(Path(self.image.stem)))])
            strokes = generate_strokes(truth, style or STYLES[0], rng)
        return LoadedCase(self.image.name, picture, truth, strokes)

    def _only(self, paths: tuple[Path, ...], folder: str) -> Path:
        if len(paths) != 1:
            found = " and ".join(path.name for path in paths) or "none"
            raise InputError(
                f"{self.image}: expected one file of this name in {folder}/, and found {found}"
            )
        return paths[0]


def list_cases(folder: Path) -> list[Case]:
    """Return a case for each file in `images/`. Files go together by name, whatever the suffix."""
    images = list_images(folder / "images")
    if not images:
        raise InputError(f"{folder / 'images'}: there are no images here")
    truths = _by_stem(folder / "truth")
    strokes = _by_stem(folder / "strokes") if (folder / "strokes").is_dir() else None

    def partners(image: Path, files: dict[str, list[Path]]) -> tuple[Path, ...]:
        return tuple(files.get(image.name) or files.get(image.stem, ()))

    return [
        Case(image, partners(image, truths), partners(image, strokes) if strokes else None)
        for image in images
    ]


def read_truth(path: Path, shape: tuple[int, int]) -> Bytes:
    """Return an (H, W) array of 0, UNSCORED and OBJECT, from any kind of mask file."""
    picture = read_image(path, raw=True)
    require_same_size(path, picture, shape, "truth")
    values = picture.values
    grey = values[..., 0]
    is_grey = not picture.has_alpha and has_equal_channels(values)
    if is_grey and ((grey == 0) | (grey == UNSCORED) | (grey == OBJECT)).all():
        return grey.astype(np.uint8)
    (stored,) = MaskFile(path).read(0)
    mask, void = Numbering([[stored]]).ids(stored)[0], stored.void
    *classes, highest = mask.areas or [0]
    if is_grey and highest == WHITE and classes and max(classes) < UNSCORED - 1:
        mask, void = mask.without(WHITE), mask.only(WHITE)  # as benchmarks of classes are saved
    truth = combine(lambda label, void: OBJECT * (label != 0) + UNSCORED * (void != 0), mask, void)
    return truth.dense(np.uint8)


def _by_stem(folder: Path) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for path in list_images(folder):
        files[path.stem].append(path)
    return files
