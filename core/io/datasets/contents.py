"""What a folder and its subfolders hold: images to label, masks, exports and other files."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..images.reader import read_image
from ..listing import MOST_SUBFOLDERS, image_names, list_folder, list_tree, relative_name
from .record import read_records

OBJECT_TABLE = "objects.csv"  # beside exported masks
SAVED_SUFFIX = ".scribble.json"
_MASK_FOLDER = re.compile(r"mask|label|ann(ot|s?$)|(^|[-_ ])gt|truth|trimap|stroke|seg", re.I)
_VOC_FOLDER = re.compile(r"Segmentation(Class|Object)")  # labelme's also hold tinted photos
_MASK_ENDING = re.compile(r"[-_. ](masks?|seg|segmentation|gt|labels?)$", re.IGNORECASE)
# As the window names them.
_OUTPUT_ENDING = re.compile(r"((-page-\d+)?-(cut-out(-\d+)?|overlay)|-page-\d+-mask)$")
_JPEG = (".jpg", ".jpeg")
_FLAT_SHARE = 0.6  # of a mask's pixels, at least, equal the next one, even in a JPEG
_MOST_COLOURS = 256  # in a mask; a colour photo on a plain backdrop has more


class Contents:
    """A mask is known by its name or its folder's, and a look at a few that are named alike.

    `mask_folders` are further subfolders that hold masks. A picture that has saved work beside it
    is never a mask.

    Attributes
    ----------
    images, masks : paths in natural order, each folder's own before those of its subfolders.
    by_folder : the same images, by the folder that holds them.
    notice : why the subfolders were left out, or "".
    """

    def __init__(
        self, path: Path, *, subfolders: bool = True, mask_folders: Collection[str] = ()
    ) -> None:
        self.path, self.notice = path, ""
        tree = list_tree(path) if subfolders else None
        if subfolders and tree is None:
            self.notice = f"{path}: its subfolders are left out, as it has over {MOST_SUBFOLDERS:,}"
        self._files = _without_exports(path, tree or {path: list_folder(path)[0]})
        pictures = {folder: image_names(names) for folder, names in self._files.items()}
        stems = {folder: set(map(_stem, names)) for folder, names in pictures.items()}
        masks = self._beside_images(pictures, stems)
        of_masks = self._mask_folders(pictures, stems, mask_folders)
        self.by_folder: dict[Path, list[Path]] = {}
        self.masks: list[Path] = []
        for folder, names in pictures.items():
            files = set(self._files[folder])
            for name in names:
                has_work = name + SAVED_SUFFIX in files
                if not has_work and (folder in of_masks or (folder, name) in masks):
                    self.masks.append(folder / name)
                elif has_work or not _ending(_stem(name), _OUTPUT_ENDING, stems[folder]):
                    self.by_folder.setdefault(folder, []).append(folder / name)
        self.images = [image for images in self.by_folder.values() for image in images]

    def files(self, *suffixes: str) -> Iterator[Path]:
        """Those that are not hidden, saved work or part of an export, a folder at a time."""
        for folder, names in self._files.items():
            for name in sorted(name for name in names if name.lower().endswith(suffixes)):
                if name[0] != "." and not name.endswith(SAVED_SUFFIX):
                    yield folder / name

    def _beside_images(
        self, pictures: dict[Path, list[str]], stems: dict[Path, set[str]]
    ) -> set[tuple[Path, str]]:
        """The folder and name of masks such as `a_mask.png`, or `a.png`, beside `a.jpg`."""
        alike, twins = defaultdict(list), {}
        for folder, names in pictures.items():
            jpegs = {_stem(name): name for name in names if name.lower().endswith(_JPEG)}
            for name in names:
                stem, _, suffix = name.casefold().rpartition(".")
                if ending := _ending(stem, _MASK_ENDING, stems[folder]):
                    alike[ending, suffix].append((folder, name))
                elif suffix == "png" and stem in jpegs:
                    twins[folder, name] = folder, jpegs[stem]
        found = {picture for group in alike.values() if _are_flat(group) for picture in group}
        # A drawing that was saved in both formats is flat in both.
        are_masks = twins and _are_flat(twins) and not _are_flat(twins.values())
        return found.union(twins) if are_masks else found

    def _mask_folders(
        self, pictures: dict[Path, list[str]], stems: dict[Path, set[str]], known: Collection[str]
    ) -> set[Path]:
        """Named so, flat, and either beside `images` or with mostly the names of other images."""
        found = set()
        alike: dict[str, list[tuple[Path, str]]] = defaultdict(list)  # by the telling name
        for folder in filter(pictures.__getitem__, pictures.keys() - {self.path}):
            parts = folder.parts[len(self.path.parts) :]
            words = list(filter(_MASK_FOLDER.search, parts))
            if relative_name(folder, self.path) in known or any(map(_VOC_FOLDER.match, parts)):
                found.add(folder)
            elif folder.name != "images" and (words or OBJECT_TABLE in self._files[folder]):
                alike[words[-1] if words else ""] += [(folder, name) for name in pictures[folder]]
        flat = {folder for group in alike.values() if _are_flat(group) for folder, _ in group}
        others = {stem for f in pictures.keys() - flat - found for stem in stems[f]} if flat else ()
        for folder in flat:
            matches = sum(image_stem(stem) in others for stem in stems[folder])
            if 2 * matches >= len(stems[folder]) or folder.with_name("images") in pictures:
                found.add(folder)
        return found


def image_stem(mask_stem: str) -> str:
    """`cat` for `cat_mask`."""
    return _MASK_ENDING.sub("", mask_stem)


def _stem(name: str) -> str:
    return name.rpartition(".")[0].casefold()


def _ending(stem: str, ending: re.Pattern[str], stems: set[str]) -> str:
    """The ending, if it is one of `stems` with that added, or else ""."""
    found = ending.search(stem)
    return found[0] if found and stem[: found.start()] in stems else ""


def _are_flat(pictures: Iterable[tuple[Path, str]]) -> bool:
    """Whether the first, the middle and the last one are all even areas of a few colours."""
    ordered = sorted(pictures, key=lambda picture: (str(picture[0]), picture[1]))
    chosen = {ordered[0], ordered[len(ordered) // 2], ordered[-1]}
    return all(_is_flat(folder / name) for folder, name in chosen)


def _is_flat(path: Path) -> bool:
    try:
        values = read_image(path, raw=True).values
    except InputError:
        return True  # it is no use as an image, and an import will say why
    rows = values[:: len(values) // 256 + 1]
    changes = (rows[:, 1:] != rows[:, :-1]).any(axis=2)
    if changes.sum() > (1 - _FLAT_SHARE) * changes.size:
        return False
    return rows.shape[2] == 1 or len(np.unique(rows[:, 1:][changes], axis=0)) <= _MOST_COLOURS


def _without_exports(root: Path, tree: dict[Path, list[str]]) -> dict[Path, list[str]]:
    """An export counts only where it is what was opened: in `root`, or alone below it."""
    exported = {
        folder / name
        for folder, names in tree.items()
        for record in read_records(folder, names).values()
        if folder != root or record.is_in_its_source
        for name in record.files
    }
    if not exported:
        return tree
    left = {
        folder: [name for name in names if folder / name not in exported]
        for folder, names in tree.items()
    }
    return left if any(map(image_names, left.values())) else tree
