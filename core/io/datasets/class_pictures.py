"""Pictures whose values are class numbers, and the text files that name those classes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...masks.objects import split
from ...masks.runs import Runs
from ...masks.stroke import MAX_LABEL
from ..images.mask_files import MaskSet
from ..images.mask_labels import GREY, VOC_VOID, StoredMask, packed
from .annotations import ImportedClass, Instance, Source, read_table, read_text, unnamed
from .sample import IGNORE

VOID = 255  # the value that trainers leave out of the loss, and also a mask's white
NAME_FILES = ("class_names.txt", "labelmap.txt", "classes.txt", "labels.txt", "_classes.csv")
_BACKGROUND = re.compile(r"[\W_]*(back[ _-]?ground|bg)[\W_]*", re.IGNORECASE)
_UNLABELLED = re.compile(
    r"[\W_]*(unlabell?ed|unclassified|undefined|void|ignored?|none|null|no[ _-]?data)[\W_]*",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"#(\s|$|label)")  # but `#1 bolt` is a name
# A column's heading, and labelme's name for the value -1.
_BEFORE_NAMES = re.compile(
    r"\A((class(es)?|labels|names?|(class|label)[ _]names?):?\n+)?"
    rf"({IGNORE}\n+(?={_BACKGROUND.pattern}\n))?",
    re.IGNORECASE,
)
# name:red,green,blue:parts:actions, where either the colour or what follows it may be missing.
_CVAT_LINE = re.compile(r"(.*?) *:(?: *(\d+) *, *(\d+) *, *(\d+) *(?::.*)?|:[^:]*:[^:]*)")
_NUMBERED_LINE = re.compile(r"(\d+)(?:\s*[:,;=]\s*|\s+)(\S.*)")  # as in `1: road`


@dataclass(frozen=True)
class Legend:
    """Which class each value or colour of a set of class pictures stands for."""

    path: Path | None = None
    names: dict[int, str] = field(default_factory=dict)  # by value, without the background
    colours: dict[int, int] = field(default_factory=dict)  # the value of each 0xRRGGBB it lists
    background: int | None = 0  # its value, or None if every value is a class
    lines: tuple[str, ...] = ()  # of a plain list, which does not say whether it starts at 0 or 1
    white: str | None = None  # the class of 255, where that is neither in `names` nor void

    @property
    def classes(self) -> list[ImportedClass]:
        return [ImportedClass(name) for name in self.names.values() if name != IGNORE]

    def name(self, value: int) -> str:
        if value == VOID and value not in self.names:
            return IGNORE if self.white is None else self.white
        return self.names.get(value) or unnamed(value + (self.background is None))


def legend_in(places: Iterable[Path]) -> Legend | None:
    """Return the first list of names in any of these folders, or None if there is none."""
    paths = (place / name for place in places for name in NAME_FILES)
    return next(map(read_legend, filter(Path.is_file, paths)), None)


def read_legend(path: Path) -> Legend:
    """Read a list of names. For a plain list, only `settled` gives the right values."""
    if path.suffix == ".csv":  # Roboflow's
        rows = read_table(path, "pixel value", "class")
        return _numbered(path, {value: name.strip() for value, (name,) in rows})
    lines = _lines_of(path)
    filled = list(filter(None, lines))
    if len(cvat := list(filter(None, map(_CVAT_LINE.fullmatch, filled)))) == len(filled):
        return _from_cvat(path, cvat)
    if cvat or any(line.endswith(("::", '::"')) for line in filled):
        odd = next(line for line in filled if not _CVAT_LINE.fullmatch(line))
        raise InputError(f"{path}: the line `{odd}` is not of the form `road:128,64,128::`")
    numbered = {int(m[1]): m[2] for m in map(_NUMBERED_LINE.fullmatch, filled) if m}
    if len({*numbered.values()}) == len(filled):
        return _numbered(path, numbered)
    return replace(_numbered(path, dict(enumerate(filled))), lines=tuple(lines))


def _lines_of(path: Path) -> list[str]:
    """Return a list's lines from its first name to its last, without comments or a heading."""
    lines = [line.strip() for line in read_text(path).splitlines() if not _COMMENT.match(line)]
    text = _BEFORE_NAMES.sub("", "\n".join(lines).strip())
    is_row = "\n" not in text and not _CVAT_LINE.fullmatch(text)
    return [name.strip() for name in text.split("," if is_row else "\n")]


def settled(legend: Legend, masks: MaskSet, source: Source) -> Legend:
    """Return `legend` with what only the `masks` can tell: where a plain list starts, and whether
    255 is void. Raises `Ambiguous` where they cannot tell either, unless the user has answered."""
    pages = [page for pages in masks.surveyed.values() for page in pages]
    of_pages = [{*_class_values(page, legend)} for page in pages]
    used = set[int]().union(*of_pages) - {-1}
    if legend.lines:
        assert legend.path
        lines = _counted_lines(legend, used - {VOID}, source)
        first = _first_class(legend.path, lines, used - {VOID}, source)
        named = enumerate(lines[1:], 1) if first == "background" else enumerate(lines, int(first))
        legend = _numbered(legend.path, dict(named))
    others, classes = used - {legend.background, VOID}, [c.name for c in legend.classes]
    if others and len(classes) > 1 and all(legend.name(v) == unnamed(v) for v in others):
        raise InputError(
            f"{legend.path}: it names none of the masks' values ({_listed(others)}); write each "
            f"value before its name, as in `{min(others)} {classes[0]}`"
        )
    if VOID - 1 in used:  # the values simply run on
        return replace(legend, white=classes[0] if len(classes) == 1 else unnamed(VOID))
    is_shared = any(VOID in own and own & others for own in of_pages)
    if VOID not in used or VOID in legend.names or is_shared:
        return legend
    if len(classes) == 1 or not (classes or others):
        return replace(legend, white="".join(classes))
    choices = {name: f"white is the class {name}" for name in classes or [unnamed(VOID)]}
    cause = f"{source.path}: some masks are black and white, which does not tell white's class"
    white = source.choose(cause, "white", choices | {IGNORE: "white is void, and not trained on"})
    return replace(legend, white=white)


def class_instances(mask: StoredMask, legend: Legend) -> list[Instance]:
    """Return an instance for each class in a picture, and one for its void.

    A class has the same id in every picture, so that it is one object throughout a stack.
    """
    values = _class_values(mask, legend)
    if -1 in values and mask.colours is not None:
        raise InputError(
            f"the colour #{mask.colours[values.index(-1)]:06x} stands for no class; list the "
            "colours in labelmap.txt, as in `road:128,64,128::`"
        )
    distinct = sorted({*values} - {legend.background})
    places = np.array([distinct.index(v) + 1 if v in distinct else 0 for v in values])
    found = []
    for place, own in split(mask.places.mapped(lambda n: places[n]).unless(mask.void)).items():
        value = distinct[place - 1]
        name, own_id = legend.name(value), value + (legend.background != 0)
        found.append(Instance(own, name, id=own_id * (own_id <= MAX_LABEL and value != VOID)))
    return found + void_instance(mask.void)


def void_instance(void: Runs) -> list[Instance]:
    """Return the pixels that trainers should ignore as one instance, if there are any."""
    return [Instance(void, IGNORE)] if void else []


def voc_values(mask: StoredMask) -> list[int]:
    """Return the value of each of a mask's labels, where colours are VOC's and others are -1."""
    if mask.colours is not None and not mask.has_palette:
        values = [_VOC_VALUES.get(colour, -1) for colour in mask.colours.tolist()]
        if mask.values is None or -1 not in values:
            return values
    assert mask.values is not None
    return [VOID if value == 2**16 - 1 else value for value in mask.values.tolist()]


def _class_values(mask: StoredMask, legend: Legend) -> list[int]:
    """Return the legend's value for each of a mask's labels, or -1 for a colour that it lacks."""
    if legend.colours and mask.colours is not None:
        table = {0: 0, _VOID_COLOUR: VOID} | legend.colours
        values = [table.get(colour, -1) for colour in mask.colours.tolist()]
        if mask.values is None or -1 not in values:
            return values
    return voc_values(mask)


def _counted_lines(legend: Legend, used: set[int], source: Source) -> Sequence[str]:
    """Return a plain list's lines, with its empty ones if the user says that they are classes."""
    lines = legend.lines
    if "" in lines and max(used, default=0) >= lines.index(""):
        cause = f"{legend.path}: it has empty lines, which may or may not stand for classes"
        choices = {"ignore": "number only the names", "count": "number the empty lines too"}
        if source.choose(cause, "empty-lines", choices) == "count":
            return lines
    return list(filter(None, lines))


def _first_class(path: Path, lines: Sequence[str], used: set[int], source: Source) -> str:
    """Return what a plain list's first line names: the value "0" or "1", or the "background"."""
    highest, starts_with_background = max(used, default=0), _is_background(lines[0])
    if starts_with_background and highest != len(lines):
        return "0"
    if not starts_with_background:
        if highest == len(lines) - 1 > 0 and _UNLABELLED.fullmatch(lines[-1]):  # as in CamVid
            return "0"
        if highest in (0, len(lines)) or len(lines) == 1 or min(used - {0}) > len(lines):
            return "1"
    cause = (
        f"{path}: its {len(lines)} names could be numbered from 0 or from 1, as the masks "
        f"hold the values {_listed(used)}"
    )
    choices = {
        "0": f"0 is {lines[0]}" + "".join(f", 1 is {name}" for name in lines[1:2]),
        "1": f"0 is the background, 1 is {lines[0]}",
    }
    if not starts_with_background:
        choices["background"] = f"0 is the background, which the list calls {lines[0]}"
    return source.choose(cause, "first-class", choices)


def _numbered(path: Path, given: dict[int, str]) -> Legend:
    """Return the legend for names by value. Gaps get classes too, so that exports keep numbers."""
    labelled = ((v, name) for v, name in sorted(given.items()) if v == 0 or name != IGNORE)
    grounds = (value for value, name in labelled if value < VOID and _is_background(name))
    background = next(grounds, None) if given.get(0) else 0
    last = max((value for value in given if value < GREY), default=0)  # greys are no numbers
    names = {value: unnamed(value) for value in range(1, last)}
    names |= {value: name or unnamed(value) for value, name in given.items()}
    if _is_background(names.get(VOID, "")):
        names[VOID] = IGNORE
    return Legend(path, {v: names[v] for v in sorted(names) if v != background}, {}, background)


def _from_cvat(path: Path, lines: Sequence[re.Match[str]]) -> Legend:
    """Return the legend of a labelmap.txt, which may be sorted but numbers its background first.

    A label of the user's own may be called `Background`, but it is not black.
    """
    names = [line[1] for line in lines]
    colours = {m[1]: int(packed(np.array(m.group(2, 3, 4), int) & 255)) for m in lines if m[2]}
    black = (name for name in names if _is_background(name) and colours.get(name) == 0)
    ground = "background" if "background" in names else next(black, None)
    void = next((name for name in colours if colours[name] == _VOID_COLOUR), None)
    classes = dict(enumerate((name for name in names if name not in (ground, void)), 1))
    values = {ground: 0, void: VOID} | {name: value for value, name in classes.items()}
    return Legend(path, classes, {colour: values[name] for name, colour in colours.items()})


def _is_background(name: str) -> bool:
    return bool(_BACKGROUND.fullmatch(name) or _UNLABELLED.fullmatch(name))


def _listed(values: set[int]) -> str:
    ordered = list(map(str, sorted(values)))
    return ", ".join(ordered if len(ordered) < 6 else [*ordered[:3], "…", ordered[-1]])


def _voc_colour(value: int) -> int:
    """Return VOC's 0xRRGGBB for a value, whose bits go to red, green and blue in turn."""
    return sum(
        (value >> (3 * bit + channel) & 1) << (23 - 8 * channel - bit)
        for bit in range(3)
        for channel in range(3)
    )


_VOID_COLOUR = int(packed(np.array(VOC_VOID)))
_VOC_VALUES = {_voc_colour(value): value for value in range(VOID + 1)} | {0xFFFFFF: VOID}
