"""Finding the image that an annotation is for, whatever path another computer gave it.

An annotation goes to an image of its name, in a folder that agrees with its path. Names are only
looked up among the folder's images, so no path in a file leads anywhere else.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ..listing import absolute
from .annotations import Source
from .contents import image_stem
from .names import Names, folded
from .split import side_of

Folders = tuple[str, ...]  # the names along a path, from the outermost

_PAGE = re.compile(r"(.+)_p(\d+)_*")  # as exports name the pages of a stack
_UPLOAD = re.compile(r"^[0-9a-f]{8}(-|__)")  # what Label Studio puts before a name
# The parts of Label Studio's paths, and the query of a URL, that say nothing about the image.
_SERVER_PARTS = re.compile(r"^.*(\?d=|[/\\]upload[/\\]\d+[/\\])|\?[\w-]+=.*")
# A word in a folder's name that says what kind of file it holds, and not which ones.
_KIND = re.compile(
    r"(|(jpeg)?image|img|photo|picture|pic|frame|rgb|raw|input|original|data(set)?|file|obj|"
    r"label(me)?|mask|ann(ot|otation)?|gt|ground|(ground)?truth|seg(ment)?|segmentation.*|instance|"
    r"output|out|export|result|run|pred(ict|iction)?|json|txt|xml|png|jpg|tiff?|coco|yolo|voc.*)s?"
)
_SIDE = re.compile(r"(train(ing|val)?|val(id|idation)?|test(ing)?)(20\d\d|annot)?")
_LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}  # for bytes that are not UTF-8


class ImageMatch(NamedTuple):
    """The image that a name stands for, and the page if the name gives one."""

    image: Path
    page: int | None


class NotFound(NamedTuple):
    """Why a name stands for no image. `namesake` is one whose folder contradicts the path."""

    cause: str
    namesake: Path | None = None


class _Origin(NamedTuple):
    """Everything but the image's name that an annotation tells about where its image is."""

    folder: Path  # of the annotation's file
    stem: str  # of that file, unless it is named after the image
    given: Folders  # the path that the file gives


class _Place(NamedTuple):
    """A path, reduced to the names that tell one set of images from another."""

    names: Folders
    own: Folders  # the last of `names`: those inside the dataset, which must agree
    side: str


class ImageIndex:
    """Looks up the images that `source` is imported into, but for those `excluded`."""

    def __init__(self, source: Source, excluded: Collection[Path]) -> None:
        self._source, target = source, source.target
        self._root, source_root = absolute(target.path), absolute(source.folder)
        shared = _shared_ending(self._root.parts[::-1], source_root.parts[::-1])
        self._above_source = source_root.parts[shared:]
        self._by_name: dict[str, dict[Path, list[Path]]] = defaultdict(dict)
        self._places: dict[Path, _Place] = {}
        self._by_path: dict[Folders, Path] = {}
        self._by_own: dict[Folders, list[Path]] = defaultdict(list)
        self._by_ending: dict[Folders, list[Path]] = defaultdict(list)
        exported = Names(target.path, [image for image in target.images if image not in excluded])
        for folder, images in target.by_folder.items():
            kept = [image for image in images if image not in excluded]
            for image in kept:
                for name in map(comparable, {image.name, image.stem, exported.of_image(image)}):
                    self._by_name[name].setdefault(folder, []).append(image)
            if kept:
                self._add_folder(folder, self._root.parts[shared:])
        self._sides = {place.side for place in self._places.values()}

    def find_all(
        self, wanted: Sequence[tuple[Path, str]], *, by_name: bool = False
    ) -> list[ImageMatch | NotFound]:
        """Find the image for each pair of an annotation's file and the path that it gives.

        They are looked up together, since the annotations that fit a folder best take it. With
        `by_name` no path counts as a contradiction.
        """
        split = [_split(file, given) for file, given in wanted]
        spellings = [self._namesakes(name) for _, name in split]
        origins = {origin for (origin, _), found in zip(split, spellings, strict=True) if found}
        places = {origin: self._place_of(origin) for origin in origins}
        homes = dict.fromkeys(places, self._places.keys()) if by_name else self._homes(places)
        return [
            self._choose(origin, places[origin], homes[origin], name, found)
            if found
            else NotFound("the folder has no image of that name")
            for (origin, name), found in zip(split, spellings, strict=True)
        ]

    def _add_folder(self, folder: Path, above: Folders) -> None:
        inside = folder.parts[len(self._source.target.path.parts) :]
        own, side = _telling(inside), _side(above[-2:] + inside)
        self._places[folder] = _Place(_telling(self._root.parts[1:]) + own, own, side)
        self._by_path[self._root.parts + inside] = folder
        self._by_own[own].append(folder)
        for ending in _endings(own):
            self._by_ending[ending].append(folder)

    def _namesakes(self, name: str) -> list[tuple[dict[Path, list[Path]], int | None]]:
        """Return the images that `name` may stand for, by folder, with any page that it gives.

        There is an entry for each way to read the name, such as without its suffix. The plainest
        reading comes first.
        """
        name = comparable(name)
        stem = name.rpartition(".")[0] or name
        names = dict.fromkeys([name, stem, image_stem(stem), _UPLOAD.sub("", stem)])
        readings: list[tuple[str, int | None]] = [(name, None) for name in names]
        if paged := _PAGE.fullmatch(stem):
            readings.append((paged[1], int(paged[2]) - 1))
        return [(self._by_name[name], page) for name, page in readings if name in self._by_name]

    def _inside_source(self, origin: _Origin) -> Folders:
        """Return the folders that lead from the source down to an annotation.

        If a YAML file has put it outside the source, they start where the two paths part.
        """
        parts = absolute(origin.folder).parts
        return parts[_shared_ending(parts[::-1], absolute(self._source.folder).parts[::-1]) :]

    def _place_of(self, origin: _Origin) -> _Place:
        """Return where an annotation says that its image is.

        The folder and the name of its own file stand in for whatever its path leaves out.
        """
        inside, given = self._inside_source(origin), origin.given
        if given and (not given[0] or given[0].endswith(":")):  # an absolute path, or a URL
            return _Place(_telling(given), _telling(given), _side(given))
        names = _telling(_joined(self._above_source + inside, given))
        own = _telling(given) or _telling(_joined(inside, given))
        side = _side(_joined(self._above_source[-2:] + inside, given))
        if not given:
            # A file such as `day2.json` or `instances_val.json` counts if it names such images.
            if (ending := _telling((origin.stem,))) in self._by_ending:
                names += ending
            if (stem_side := _side((origin.stem,))) in self._sides:
                side = stem_side or side
        return _Place(names, own, side)

    def _exact_folder(self, origin: _Origin) -> Path | None:
        """Return the folder of images that the given path leads to, from its file or above it."""
        start = absolute(origin.folder)
        above = start.parents[: len(self._inside_source(origin)) + 1]
        path = "/".join([*origin.given, ""])
        for base in (start, self._root, *above) if origin.given else ():
            if folder := self._by_path.get(absolute(base / path).parts):
                return folder
        return None

    def _homes(self, places: dict[_Origin, _Place]) -> dict[_Origin, set[Path]]:
        """Return the folders in which each origin's images may lie.

        Of one series of origins, such as `labels/day1` and `labels/day2`, or the paths in one
        file, only those that fit a folder best may use it.
        """
        homes, fits = dict[_Origin, set[Path]](), []
        best: dict[object, tuple[int, bool]] = {}
        for origin, place in places.items():
            exact = self._exact_folder(origin)
            homes[origin] = {exact} if exact else set()
            kinds = tuple(n for n in self._inside_source(origin) if _without_kind(n) != _words(n))
            for folder in [exact] if exact else self._agreeing(origin, place):
                theirs, series = self._places[folder], (origin.stem, kinds, folder)
                fit = _shared_ending(place.names, theirs.names), place.own == theirs.own
                best[series] = max(best.get(series, fit), fit)
                fits.append((origin, folder, series, fit))
        for origin, folder, series, fit in fits:
            if fit == best[series]:
                homes[origin].add(folder)
        return homes

    def _agreeing(self, origin: _Origin, place: _Place) -> list[Path]:
        """Return the folders whose paths end as `place` does, as far as the shorter one goes."""
        folders: list[Path] = []
        for ending in _endings(place.names):
            if len(ending) >= len(place.own) and not (ending and ending in self._by_own):
                folders = self._by_ending.get(ending, [])
            else:
                folders = self._by_own.get(ending, [])
            if folders:
                break
        last = (origin.given or self._inside_source(origin) or ("",))[-1]
        if origin.given:  # `raw/a.jpg` is not for `photos/a.jpg` if there is a folder `raw`
            folders = [folder for folder in folders if folder.name == last] or folders
        # With `day1` opened, a path into its neighbour `day2` is for other images.
        is_named = len(_telling((last, self._root.name))) == 2 and (origin.given or not origin.stem)
        if is_named and os.path.isdir(self._root.parent / last):  # noqa: PTH112
            folders = [f for f in folders if _shared_ending(place.names, self._places[f].names)]
        return [f for f in folders if not place.side or self._places[f].side in ("", place.side)]

    def _choose(
        self,
        origin: _Origin,
        place: _Place,
        homes: Set[Path],
        name: str,
        spellings: list[tuple[dict[Path, list[Path]], int | None]],
    ) -> ImageMatch | NotFound:
        """Pick the namesake beside the annotation, or else the closest one in `homes`."""

        def closeness(image: Path) -> tuple[int, ...]:
            theirs = self._places[image.parent]
            return (
                _shared_ending(origin.given, image.parts[:-1]),
                _shared_ending(place.names, theirs.names),
                theirs.side == place.side,
                theirs.own == place.own,
                image.stem == name.rpartition(".")[0],
            )

        beside = set() if origin.given else {origin.folder}
        for allowed in (beside, homes):
            for by_folder, page in spellings:
                images = {i for folder in by_folder.keys() & allowed for i in by_folder[folder]}
                if len(images) > 1:
                    first, second, *_ = sorted(sorted(images), key=closeness, reverse=True)
                    if closeness(first) == closeness(second):
                        return NotFound(f"it could be for {first} or {second}")
                    return ImageMatch(first, page)
                if images:
                    return ImageMatch(images.pop(), page)
        folder, (namesake, *_) = next(iter(spellings[0][0].items()))
        is_across = place.side and self._places[folder].side not in ("", place.side)
        where = "on another side of the split" if is_across else "in another folder"
        return NotFound(f"its namesake {namesake} is {where}", namesake)


def comparable(name: str) -> str:
    """Return the same text for a name in any case, composed or not, and URL-encoded or not."""
    name = unquote(name, errors="surrogateescape")
    return name.lower() if name.isascii() else folded(name.translate(_LATIN_1))


def base_name(path: str) -> str:
    """Return the file's name in a path or URL from any system."""
    return _parts(path)[-1]


def stem_of(path: str) -> str:
    """Return the `comparable` stem of the file in a path or URL from any system."""
    return comparable(base_name(path)).rpartition(".")[0]


def _parts(path: str) -> list[str]:
    path = _SERVER_PARTS.sub("", path.strip()) if "?" in path or "upload" in path else path.strip()
    return re.split(r"[/\\]|%2[fF]|%5[cC]", path)


def _split(file: Path, given: str) -> tuple[_Origin, str]:
    *folders, name = _parts(given)
    is_shared = name != file.name and stem_of(name) != stem_of(file.name)
    given_folders = tuple(folder for folder in folders if folder != ".")
    return _Origin(file.parent, file.stem * is_shared, given_folders), name


def _joined(start: Folders, path: Folders) -> Folders:
    for name in path:
        start = start[:-1] if name == ".." else (*start, name)
    return start


def _words(folder: str) -> str:
    return re.sub(r"[-_. ]+", "_", comparable(folder))


@cache
def _without_kind(folder: str) -> str:
    """Drop the words for a kind of file: `day1_masks` gives `day1`, and `JPEGImages` nothing."""
    return "_".join(word for word in _words(folder).split("_") if not _KIND.fullmatch(word))


def _telling(folders: Iterable[str]) -> Folders:
    """Return the folders' names without their words for a kind of file or a side of the split."""
    return tuple(name for name in map(_without_kind, folders) if name and not _SIDE.fullmatch(name))


def _side(folders: Folders) -> str:
    return side_of([_without_kind(name).removesuffix("annot") for name in folders])


def _endings(names: Folders) -> Iterator[Folders]:
    """Yield every ending of a path, from the whole path down to the empty one."""
    return (names[start:] for start in range(len(names) + 1))


def _shared_ending(first: Folders, second: Folders) -> int:
    """Count the names that two paths have in common at their ends."""
    return sum(takewhile(bool, map(str.__eq__, reversed(first), reversed(second))))
