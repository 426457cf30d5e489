"""Turning the instances that an import has read into an image's work."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from ..io.datasets.annotations import Instance
from .page import Page
from .work import Item, Work

# A blank page with its instances from the back to the front, or None to remove the page's work.
ImportedPage = tuple[Page, list[Instance]] | None


def imported_work(
    old: Work, new: Mapping[int, ImportedPage], class_id: Callable[[str], int], first_class: int
) -> Work:
    """Return `old` with the pages in `new` made anew, so that undo brings `old` back.

    An instance keeps its id unless an object of another class has it. `class_id` gives the id for
    a class's name. Work without objects gets an empty one of `first_class`, to draw with.
    """
    pages = {index: page for index, page in old.pages.items() if index not in new}
    filled = {index: imported for index, imported in new.items() if imported}
    kept = {label for page in pages.values() for label in page.objects}
    items = {item.id: item for item in old.objects if item.id in kept}
    highest = max([0, *kept, *(i.id for _, instances in filled.values() for i in instances)])
    for index, (page, instances) in filled.items():
        labels, taken = [0] * len(instances), {0}
        for depth, instance in sorted(enumerate(instances), key=lambda pair: pair[1].position):
            label, own_class = instance.id, class_id(instance.class_name)
            if label in taken or (label in items and items[label].class_id != own_class):
                label = highest = highest + 1
            items.setdefault(label, Item(label, own_class, crowd=instance.crowd))
            labels[depth] = label
            taken.add(label)
        back_to_front = {label: i.mask for label, i in zip(labels, instances, strict=True)}
        pages[index] = page.plus_masks(back_to_front)
    return replace(
        old,
        objects=tuple(items[label] for label in sorted(items)) or (Item(1, first_class),),
        pages=pages,
        done=old.done.difference(new),
        last_page=min(filled or new),
        before_removal=replace(old, before_removal=None) if old.pages else old.before_removal,
    )
