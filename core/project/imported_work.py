"""Turning the instances that an import has read into an image's work."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from ..document.page import Page
from ..document.work import ObjectInfo, Work
from ..io.datasets.annotations import Instance


class ImportedPage(NamedTuple):
    """A blank page with the masks and the boxes to put on it, each listed from back to front."""

    blank: Page
    masks: list[Instance]
    boxes: list[Instance]


def imported_work(
    old: Work, new: Mapping[int, ImportedPage | None], class_id: Callable[[str], int]
) -> Work:
    """Return `old` with the pages in `new` made anew, so that undo brings `old` back.

    None in `new` removes a page's work. An instance keeps its id unless an object of another class
    has it. `class_id` gives the id for a class's name.
    """
    pages = {index: page for index, page in old.pages.items() if index not in new}
    filled = {index: imported for index, imported in new.items() if imported}
    listed = {n for page in pages.values() for n in (*page.own, *page.boxes) if n in old.by_id}
    infos = {label: old.by_id[label] for label in listed}
    for page in pages.values():
        infos |= old.infos_on(page)
    highest = max(
        [0, *infos, *(i.id for _, masks, boxes in filled.values() for i in masks + boxes)]
    )
    for index, (page, masks, boxes) in filled.items():
        instances = masks + boxes
        labels, taken = [0] * len(instances), {0}
        for depth, instance in sorted(enumerate(instances), key=lambda pair: pair[1].position):
            label, own_class = instance.id, class_id(instance.class_name)
            if label in taken or (label in infos and infos[label].class_id != own_class):
                label = highest = highest + 1
            infos.setdefault(label, ObjectInfo(label, own_class, crowd=instance.crowd))
            labels[depth] = label
            taken.add(label)
        listed.update(labels)
        numbered = [(label, i.mask) for label, i in zip(labels, instances, strict=True)]
        page = replace(page, boxes={label: mask.box for label, mask in numbered[len(masks) :]})
        pages[index] = page.plus_masks(dict(numbered[: len(masks)]))
    return replace(
        old,
        objects=tuple(infos[label] for label in sorted(listed)),
        pages=pages,
        done=old.done.difference(new),
        last_page=min(filled or new),
        before_removal=replace(old, before_removal=None) if old.pages else old.before_removal,
    )
