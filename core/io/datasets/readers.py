"""Finding out which format a file or a folder holds."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import attrgetter
from typing import NamedTuple

from ...errors import Ambiguous, InputError
from ...masks.runs import Runs
from ..images.reader import keeping_stacks_open
from .annotations import Dataset, Instance, Instances, Source, is_unnamed
from .formats import import_formats
from .matching import Candidates, find_pages, try_reading
from .sample import IGNORE
from .unread_formats import unread_format

_SAME_AREA = 0.9  # the Jaccard index from which one format counts as a conversion of another
_Objects = Callable[[Instances], Sequence[Instance]]  # picks an entry's masks, or its boxes
_MASKS, _BOXES = attrgetter("found"), attrgetter("boxes")


class Reading(NamedTuple):
    """A source as one format has it, with each entry's page looked up."""

    format: str
    dataset: Dataset
    candidates: Candidates


def read_dataset(source: Source) -> Reading:
    """Read `source` in the format that the user gave, or else in the one that holds its objects.

    Raises `Ambiguous` if formats differ in their objects, and InputError if none can be read.
    """
    formats = import_formats()
    if (format := source.answers.get("format")) not in (None, *formats):
        raise InputError(f"format must be one of {', '.join(formats)}, not {format!r}")
    readings: list[Reading] = []
    questions: dict[str, Ambiguous] = {}
    problems: list[str] = []
    tried = [format] if format else list(formats)
    for name in tried:
        held = [*questions, *(reading.format for reading in readings)]
        if name == "masks" and not format and not _may_hold_masks(source, held, problems):
            continue
        try:
            dataset = formats[name].load()(source)
        except Ambiguous as question:
            questions[name] = question
        except InputError as error:
            problems.append(str(error))
        else:
            if dataset.entries:
                readings.append(Reading(name, dataset, find_pages(source, dataset.entries)))
            else:
                problems += dataset.skipped
    if not readings and not questions:
        *others, last = (formats[name].title for name in tried)
        wanted = f"{', '.join(others)} or {last}" if others else last
        causes = [*problems[:1], *filter(None, [unread_format(source)])]
        raise InputError("; ".join(causes) or f"{source.path}: it holds no {wanted}")
    chosen = _choose_format(readings, questions)
    chosen.dataset.skipped = list(dict.fromkeys(chosen.dataset.skipped + problems))
    return chosen


def _may_hold_masks(source: Source, formats: list[str], problems: list[str]) -> bool:
    """Tell whether to look for masks, given the other `formats` and `problems` that the source has.

    Pictures that are not named as masks would else be the photos of another kind of dataset.
    """
    if problems or "voc" in formats:
        return False
    return source.has_named_masks or not (formats or unread_format(source, archives=False))


def _choose_format(readings: list[Reading], questions: dict[str, Ambiguous]) -> Reading:
    """Return the reading that has all the masks or, if none has any, all the boxes.

    A format that has only boxes adds the pages that the chosen one lacks. `questions` are those of
    further formats.
    """
    if len(readings) == 1 and not questions:
        return readings[0]
    with keeping_stacks_open():
        masked = [reading for reading in readings if _has(_MASKS, reading)]
        boxed = [r for r in readings if all(r is not other for other in masked) and _has(_BOXES, r)]
        objects, labelled = (_MASKS, masked) if masked else (_BOXES, boxed)
        rivals = labelled[:1] + [r for r in labelled[1:] if _adds_to(objects, labelled[0], r)]
    names = [*(reading.format for reading in rivals), *questions]
    if len(names) > 1:
        choices = {name: import_formats()[name].title for name in names}
        cause = f"The source holds {' and '.join(choices.values())}, which are not the same"
        raise Ambiguous(cause, "format", choices)
    for question in questions.values():
        raise question
    chosen = max(rivals or readings, key=lambda reading: bool(reading.candidates.pages))
    for reading in boxed:
        for page, entries in reading.candidates.pages.items():
            chosen.candidates.pages.setdefault(page, entries)
    return chosen


def _has(objects: _Objects, reading: Reading) -> bool:
    candidates = reading.candidates
    return bool(candidates.embedded) or any(
        objects(try_reading(entry, *page))
        for page, entries in candidates.pages.items()
        for entry in entries
    )


def _adds_to(objects: _Objects, first: Reading, other: Reading) -> bool:
    """Tell whether `other` gives any page a class or an area that `first` does not give it."""
    for page in other.candidates.pages:
        theirs, ours = (
            [
                instance
                for entry in reading.candidates.pages.get(page, [])
                for instance in objects(try_reading(entry, *page))
                if instance.class_name != IGNORE
            ]
            for reading in (other, first)
        )
        if theirs and not (ours and _are_alike(ours, theirs)):
            return True
    return False


def _are_alike(ours: list[Instance], theirs: list[Instance]) -> bool:
    names = {instance.class_name for instance in theirs if not is_unnamed(instance.class_name)}
    one, other = (reduce(Runs.over, (i.mask for i in found)) for found in (ours, theirs))
    same_area = one.where(other).area >= _SAME_AREA * one.over(other).area
    return same_area and names <= {instance.class_name for instance in ours}
