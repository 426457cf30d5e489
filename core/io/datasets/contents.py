"""What a folder and its subfolders hold: images to label, masks, exports and other files."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...image.picture import LOSSY_FORMATS
from ..images.reader import read_header, read_image
from ..listing import MOST_SUBFOLDERS, image_names, list_folder, list_tree, relative_name
from .record import read_records

OBJECT_TABLE = "objects.csv"  # beside exported masks
SAVED_SUFFIX = ".scribble.json"
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # `gtFine_2` has the words gt and Fine
_MASK_WORD = re.compile(
    r".*masks?|label(map)?s?|.*annot(ation)?s?|anns?|gts?|.*truths?|trimaps?|strokes"
    r"|seg(map|mentation)?s?|segmented",
    re.IGNORECASE,
)
_VOC_FOLDER = re.compile(r"Segmentation(Class|Object)")  # labelme's also hold tinted photos
_MASK_ENDING = re.compile(r"(_cp)?[-_. ](masks?|seg|segmentation|gt|labels?)$", re.IGNORECASE)
# The endings that the window gives to the export of a single image.
_EXPORT_ENDING = re.compile(r"((-page-\d+)?-(cut-out(-\d+)?|overlay)|-page-\d+-mask)$")
_RINGING = 24  # of 255: how far a lossy format moves black and white
_EVEN_SHARE = 0.6  # of the pixels in a mask's shapes, at least, equal the next one
_MOST_COLOURS = 256  # in a mask; a smooth studio photo has more
_MOST_THIN = 4  # values in a picture that is a mask however thin its shapes are


class Contents:
    """The files in the folder `path`, with the images told from the masks and the exports.

    Pictures that are named alike form a group, such as `masks/` or `*_mask.png`. A group is left
    out of the images if its name says that it holds masks, and its pictures look like masks.
    The user can overrule that: `mask_folders` are subfolders that hold masks, and `included` are
    groups that hold images. A picture that has saved work beside it is always an image.

    Attributes
    ----------
    images, masks : paths in natural order, each folder's own before those of its subfolders.
    by_folder : the same images, by the folder that holds them.
    left_out : the masks and the exports of single images, by group.
    notice : why the subfolders were left out, or "".
    """

    def __init__(
        self,
        path: Path,
        *,
        subfolders: bool = True,
        mask_folders: Collection[str] = (),
        included: Collection[str] = (),
    ) -> None:
        self.path, self.notice = path, ""
        tree = list_tree(path) if subfolders else None
        if subfolders and tree is None:
            self.notice = f"{path}: its subfolders are left out, as it has over {MOST_SUBFOLDERS:,}"
        self._files = _without_exports(path, tree or {path: list_folder(path)[0]})
        pictures = {folder: image_names(names) for folder, names in self._files.items()}
        stems = {folder: set(map(_stem, names)) for folder, names in pictures.items()}
        masks_beside = _masks_beside_images(pictures, stems)
        of_masks = self._mask_folders(pictures, stems, mask_folders)
        self.by_folder: dict[Path, list[Path]] = {}
        self.masks: list[Path] = []
        self.left_out: dict[str, list[Path]] = {}
        for folder, names in pictures.items():
            files = set(self._files[folder])
            for name in names:
                mask_group = of_masks.get(folder) or masks_beside.get((folder, name))
                group = mask_group or _group_by_ending(name, _EXPORT_ENDING, stems[folder])
                if not group or group in included or name + SAVED_SUFFIX in files:
                    self.by_folder.setdefault(folder, []).append(folder / name)
                    continue
                self.left_out.setdefault(group, []).append(folder / name)
                if mask_group:
                    self.masks.append(folder / name)
        self.images = [image for images in self.by_folder.values() for image in images]

    @property
    def why_left_out(self) -> str:
        """A sentence that names the groups that are not among the images, or "" if none is."""
        masks = set(self.masks)
        causes = (
            f"{group} ({len(paths):,}, taken for {'masks' if paths[0] in masks else 'exports'})"
            for group, paths in self.left_out.items()
        )
        return f"Pictures left out of the images: {', '.join(causes)}." if self.left_out else ""

    def files(self, *suffixes: str) -> Iterator[Path]:
        """Yield the files with these suffixes, except hidden ones, saved work and exports."""
        for folder, names in self._files.items():
            for name in sorted(name for name in names if name.lower().endswith(suffixes)):
                if name[0] != "." and not name.endswith(SAVED_SUFFIX):
                    yield folder / name

    def _mask_folders(
        self, pictures: dict[Path, list[str]], stems: dict[Path, set[str]], known: Collection[str]
    ) -> dict[Path, str]:
        """Return the group of each subfolder that holds masks.

        Its name must say so, its pictures must look like masks, and they must have images: it
        lies beside `images`, or at least half of them have the names of images.
        """
        found = {}
        named: dict[str, list[Path]] = defaultdict(list)
        for folder in (folder for folder in pictures if pictures[folder] and folder != self.path):
            parts = folder.parts[len(self.path.parts) :]
            of_voc = list(filter(_VOC_FOLDER.match, parts))
            telling = [
                part for part in parts if any(map(_MASK_WORD.fullmatch, _WORDS.findall(part)))
            ]
            if of_voc or relative_name(folder, self.path) in known:
                found[folder] = f"{(of_voc or parts)[-1]}/"
            elif folder.name != "images" and (telling or OBJECT_TABLE in self._files[folder]):
                named[f"{(telling or parts)[-1]}/"].append(folder)
        flat = {
            folder: group
            for group, folders in named.items()
            if _look_like_masks([(f, name) for f in folders for name in pictures[f]])
            for folder in folders
        }
        others = pictures.keys() - flat.keys() - found.keys() if flat else set()
        image_stems = {stem for folder in others for stem in stems[folder]}
        for folder, group in flat.items():
            matches = sum(image_stem(stem) in image_stems for stem in stems[folder])
            if 2 * matches >= len(stems[folder]) or folder.with_name("images") in pictures:
                found[folder] = group
        return found


def image_stem(mask_stem: str) -> str:
    """Return the stem of the image that a mask is named after: `cat` for `cat_mask`."""
    return _MASK_ENDING.sub("", mask_stem)


def _masks_beside_images(
    pictures: dict[Path, list[str]], stems: dict[Path, set[str]]
) -> dict[tuple[Path, str], str]:
    """Return the group of each mask like `a_mask.png` or `a.png` beside `a.jpg`, by its place."""
    groups, twins = defaultdict(list), []
    for folder, names in pictures.items():
        jpegs = {_stem(name): name for name in names if name.lower().endswith((".jpg", ".jpeg"))}
        for name in names:
            if group := _group_by_ending(name, _MASK_ENDING, stems[folder]):
                groups[group].append((folder, name))
            elif name.lower().endswith(".png") and _stem(name) in jpegs:
                groups["*.png"].append((folder, name))
                twins.append((folder, jpegs[_stem(name)]))
    if twins and _look_like_masks(twins):  # drawings that were saved in both formats
        del groups["*.png"]
    return {
        place: group
        for group, places in groups.items()
        if _look_like_masks(places)
        for place in places
    }


def _stem(name: str) -> str:
    return name.rpartition(".")[0].casefold()


def _group_by_ending(name: str, ending: re.Pattern[str], stems: set[str]) -> str:
    """Return a group such as `*_mask.png` if `name` is one of `stems` plus `ending`, or else ""."""
    stem, _, suffix = name.casefold().rpartition(".")
    found = ending.search(stem)
    if not found or stem[: found.start()] not in stems:
        return ""
    return f"*{re.sub('[0-9]+', '*', found[0])}.{suffix}"


def _look_like_masks(places: Sequence[tuple[Path, str]]) -> bool:
    """Return whether the first, the middle and the last picture look like masks.

    Each place is a folder and a name. Looking at all would make a large folder slow to open.
    """
    chosen = {places[0], places[len(places) // 2], places[-1]}
    return all(_is_flat(folder / name) for folder, name in chosen)


def _is_flat(path: Path) -> bool:
    """Return whether a picture's shapes are even areas, as a mask's are and a photo's are not.

    The commonest value does not count, since a scan or a micrograph may be mostly plain black.
    """
    try:
        picture = read_image(path, read_header(path).pages // 2, raw=True)
    except InputError:
        return True  # it is no use as an image, and an import will say why
    rows = np.nan_to_num(picture.values[:: picture.shape[0] // 256 + 1])
    if picture.format in LOSSY_FORMATS:
        rows = rows.clip(_RINGING, 255 - _RINGING)
    levels = rows @ np.geomspace(1, 2**16, rows.shape[2])  # one number for each colour
    values, counts = np.unique(levels, return_counts=True)
    if rows.shape[2] > 1 and len(values) > _MOST_COLOURS:
        return False
    shapes = levels[:, 1:] != values[counts.argmax()]
    even = shapes & (levels[:, 1:] == levels[:, :-1])
    return len(values) <= _MOST_THIN or bool(even.sum() >= _EVEN_SHARE * shapes.sum())


def _without_exports(root: Path, tree: dict[Path, list[str]]) -> dict[Path, list[str]]:
    """Return `tree` without the files that ScribbleCut exported into it.

    An export stays where it is what the user opened: in `root` itself, or alone below it.
    """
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
