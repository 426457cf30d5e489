"""What a YOLO dataset says about itself, in its YAML file or its list of class names."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ...errors import InputError
from ..listing import absolute, list_folder
from .annotations import Source, read_list, read_text, unnamed
from .split import TEST, TRAIN, VAL

# As LabelImg, Darknet, makesense.ai, labelme and Roboflow call them.
NAME_LISTS = ("classes.txt", "obj.names", "labels.txt", "class_names.txt", "_darknet.labels")
YAML_SUFFIXES = (".yaml", ".yml")
_ABOUT_A_DATASET = re.compile(r"\bnames[\"']?\s*:|^(train|val)\s*:", re.MULTILINE)
_LONGEST_YAML = 10**6  # characters; the 21,841 names of ImageNet take about half
_MOST_CLASSES = 10**5
_NOT_CLASSES = ("__ignore__", "_background_")  # labelme's first lines, which converters leave out


class LabelFolder(NamedTuple):
    """A folder that a YAML file lists, through its images. It includes its subfolders."""

    labels: Path
    images: Path | None  # None if they are not where the file says
    side: str  # empty if a list of images gives the sides


class YoloSettings(NamedTuple):
    """The contents of one YAML file or list of names."""

    path: Path
    names: dict[int, str]  # by the class's number in the labels
    folders: tuple[LabelFolder, ...] = ()
    lists: tuple[tuple[Path, str], ...] = ()  # each text file of images, with its side
    has_keypoints: bool = False


def settings_in(source: Source, folder: Path) -> YoloSettings | None:
    """Read the YAML file in `folder`, or else its list of names. Ask if there are several."""
    if source.path.suffix.lower() in YAML_SUFFIXES and folder == source.folder:
        return _read_yaml(source.path)
    try:
        files = sorted(folder / name for name in list_folder(folder)[0] if name[0] != ".")
    except InputError:
        return None
    yamls = (_read_yaml(path) for path in files if path.suffix.lower() in YAML_SUFFIXES)
    found = [settings for settings in yamls if settings]
    if not any(settings.names for settings in found):
        lists = [_read_names(source, path) for path in files if path.name.lower() in NAME_LISTS]
        found = [
            found[0]._replace(path=listed.path, names=listed.names) if found else listed
            for listed in lists
            if listed.names
        ] or found
    if any(other[1:] != found[0][1:] for other in found):
        choices = {settings.path.name: f"go by {settings.path.name}" for settings in found}
        cause = f"{folder}: {' and '.join(choices)} describe the dataset differently"
        name = source.choose(cause, "settings", choices)
        return next(settings for settings in found if settings.path.name == name)
    return found[0] if found else None


def _read_names(source: Source, path: Path) -> YoloSettings:
    """Read a list in which line 1 names class 0."""
    lines = [line.strip() for line in read_text(path).rstrip().splitlines()]
    while lines and lines[0] in _NOT_CLASSES:
        del lines[0]
    if "" in lines:
        cause = f"{path}: it has empty lines, which may or may not stand for classes"
        choices = {"ignore": "number only the names", "count": "number the empty lines too"}
        if source.choose(cause, "empty-lines", choices) == "ignore":
            lines = list(filter(None, lines))
    return YoloSettings(path, _distinct(dict(enumerate(lines))))


def _read_yaml(path: Path) -> YoloSettings | None:
    """Read an Ultralytics dataset file, or return None for a YAML file about something else."""
    if not _ABOUT_A_DATASET.search(text := read_text(path)):
        return None
    if len(text) > _LONGEST_YAML:
        raise InputError(f"{path}: it is longer than {_LONGEST_YAML:,} characters")
    try:
        fields = yaml.load(text, yaml.BaseLoader)  # which leaves all values text
        fields = fields if isinstance(fields, dict) else {}
        names = _names(fields.get("names"))
    except RecursionError as error:
        raise InputError(f"{path}: it is nested too deeply for a dataset's file") from error
    except (yaml.YAMLError, ValueError, AttributeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path}: its class names cannot be read ({cause})") from error
    folders, lists = list[LabelFolder](), list[tuple[Path, str]]()
    root = fields["path"] if isinstance(fields.get("path"), str) else ""
    for side in (TEST, VAL, TRAIN):  # the last counts, where an unsplit set repeats its images
        listed = fields.get(side) or (fields.get("valid") if side == VAL else None)
        for given in listed if isinstance(listed, list) else [listed]:
            if not isinstance(given, str):
                continue
            if not given.lower().endswith(".txt"):
                folders += _label_folder(path.parent, root, given, side)
            elif file := _located(path.parent, root, given):
                lists.append((file, side))
                lines = (line.replace("\\", "/") for line in read_list(file))
                for parent in dict.fromkeys(line.rpartition("/")[0] for line in lines):
                    found = _label_folder(file.parent, "", parent, "")
                    folders += found or _label_folder(path.parent, root, parent, "")
    if not (names or folders or lists):
        return None
    return YoloSettings(path, names, tuple(folders), tuple(lists), "kpt_shape" in fields)


def _names(names: Any) -> dict[int, str]:
    """Return the names from a YAML list or mapping. Numbers that it leaves out become classes."""
    if not isinstance(names, dict | list):
        return {}
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    given = {int(number): name.strip() for number, name in pairs}
    if given and not 0 <= min(given) <= max(given) < _MOST_CLASSES:
        raise ValueError(f"their numbers must be from 0 to {_MOST_CLASSES - 1:,}")
    gaps = range(min(max(given, default=0), 256))
    return _distinct({number: given.get(number, "") for number in sorted({*gaps, *given})})


def _distinct(names: dict[int, str]) -> dict[int, str]:
    """Give every number a name of its own, since a merged class would shift those after it."""
    seen, distinct = Counter[str](), {}
    for number, name in names.items():
        distinct[number] = f"{name} ({number})" if name and seen[name] else name or unnamed(number)
        seen[name] += 1
    return distinct


def _label_folder(base: Path, root: str, images: str, side: str) -> list[LabelFolder]:
    """Find the labels as Ultralytics does: with `labels` for the last `images` in the path."""
    located = _located(base, root, images)
    whole = str(located or f"./{images}")
    swapped = re.sub(r"^(.*[/\\])images(?=[/\\]|$)", r"\1labels", whole)
    if located:
        labels: Path | None = Path(swapped) if Path(swapped).is_dir() else located
    else:
        labels = _located(base, root, swapped)
    return [LabelFolder(labels, located, side)] if labels else []


def _located(base: Path, root: str, given: str) -> Path | None:
    """Find on this disk what a file in `base` calls `given` under its `root`.

    A dataset is often moved after its file is written, so the longest ending of the path that
    exists in the root or in `base` counts too. A bare `images` would stand for every side.
    """
    root_path, path = (Path(text.strip().replace("\\", "/")) for text in (root, given))
    parts = (root_path / path).parts
    endings = [Path(*parts[start:]) for start in range(len(parts) or 1)]
    endings = [e for e in endings if e == path or str(e) not in ("images", "labels")]
    tried = [base / root_path / path]
    tried += [start / ending for ending in endings for start in (base, base / root_path)]
    return next(filter(os.path.exists, map(absolute, tried)), None)
