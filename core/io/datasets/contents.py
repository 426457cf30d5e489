"""What a folder and its subfolders hold: images to label, masks, exports and other files."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from ..listing import MOST_SUBFOLDERS, image_names, list_folder, list_tree, relative_name
from .record import read_records

SAVED_SUFFIX = ".scribble.json"
_MASK_FOLDER = re.compile(
    r"(^|[-_ ])(masks?|labels|annotations?|gt|(ground.?)?truth|trimaps?|strokes)($|[-_ ])"
    r"|^segmentation",
    re.IGNORECASE,
)
_MASK_ENDING = re.compile(r"[-_. ](masks?|seg|segmentation|gt|labels?)$", re.IGNORECASE)
_OUTPUT_ENDING = re.compile(r"(-page-\d+)?-(mask|cut-out|overlay)$")  # as the window names them


class Contents:
    """Only names are read, so a mask is known by its name or its folder's, and by its image.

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
        of_masks = self._mask_folders(pictures, mask_folders)
        self.by_folder: dict[Path, list[Path]] = {}
        self.masks: list[Path] = []
        for folder, names in pictures.items():
            files, stems = set(self._files[folder]), set(map(_stem, names))
            for name in names:
                stem, has_work = _stem(name), name + SAVED_SUFFIX in files
                if not has_work and (folder in of_masks or _ends(stem, _MASK_ENDING, stems)):
                    self.masks.append(folder / name)
                elif has_work or not _ends(stem, _OUTPUT_ENDING, stems):
                    self.by_folder.setdefault(folder, []).append(folder / name)
        self.images = [image for images in self.by_folder.values() for image in images]

    def files(self, *suffixes: str) -> Iterator[Path]:
        """Those that are not hidden, saved work or part of an export, a folder at a time."""
        for folder, names in self._files.items():
            for name in sorted(name for name in names if name.lower().endswith(suffixes)):
                if name[0] != "." and not name.endswith(SAVED_SUFFIX):
                    yield folder / name

    def _mask_folders(self, pictures: dict[Path, list[str]], known: Collection[str]) -> set[Path]:
        """Named so, and either beside `images` or with mostly the names of images elsewhere."""
        found = {folder for folder in pictures if relative_name(folder, self.path) in known}
        depth = len(self.path.parts)
        named = {f for f in pictures if any(map(_MASK_FOLDER.search, f.parts[depth:]))} - found
        others = pictures.keys() - named - found if named else ()
        stems = {_stem(name) for folder in others for name in pictures[folder]}
        for folder in named:
            matches = sum(image_stem(_stem(name)) in stems for name in pictures[folder])
            if 2 * matches >= len(pictures[folder]) or folder.with_name("images") in pictures:
                found.add(folder)
        return found


def image_stem(mask_stem: str) -> str:
    """`cat` for `cat_mask`."""
    return _MASK_ENDING.sub("", mask_stem)


def _stem(name: str) -> str:
    return name.rpartition(".")[0].casefold()


def _ends(stem: str, ending: re.Pattern[str], stems: set[str]) -> bool:
    """Whether it is one of `stems` with that ending added."""
    found = ending.search(stem)
    return found is not None and stem[: found.start()] in stems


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
