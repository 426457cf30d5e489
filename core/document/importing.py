"""Bringing a dataset's annotations into a folder, as saved work."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..errors import Cancelled, InputError
from ..io.atomic import write_bytes
from ..io.datasets.annotations import NO_PIXELS, Entry, ImportedClass, Instance, Source
from ..io.datasets.matching import match_entries, source_sides
from ..io.datasets.readers import read_dataset
from ..io.images.reader import keeping_stacks_open, read_header
from ..masks.stroke import MAX_LABEL
from .class_list import DEFAULT_NAME
from .folder import Folder
from .page import Page
from .sides import add_sides
from .store import Store
from .work import Item, Status, Work


@dataclass
class ImportReport:
    format: str
    imported: int = 0  # images
    objects: int = 0
    with_work: int = 0  # images that were skipped because they have work
    skipped: list[str] = field(default_factory=list)  # a line each, naming the file and the cause

    @property
    def summary(self) -> str:
        text = f"Imported {_counted(self.objects, 'object')} on {_counted(self.imported, 'image')}."
        kept = f" {_counted(self.with_work, 'image')} had work already, which was kept."
        return text + kept * bool(self.with_work)


class Import:
    """The annotations in `source`, matched to a folder's images. Only `run` writes anything.

    `source` is a file or a folder, and by default `folder` itself. Raises InputError if it holds
    no annotations, and `Ambiguous` if they can be read in several ways. The user's choice then
    goes into `answers`, under the option that the exception names.
    """

    def __init__(
        self, folder: Folder, source: Path | None = None, answers: Mapping[str, str] | None = None
    ) -> None:
        if folder.classes.problem:
            raise InputError(folder.classes.problem)
        path, root = (source or folder.path).resolve(), folder.path.resolve()
        if not path.exists():
            raise InputError(f"{source}: there is no such file or folder")
        if path.is_relative_to(root):  # spelt as the images are, for comparing
            path = folder.path / path.relative_to(root)
        self._folder, self._source = folder, Source(path, folder.contents, answers)
        self.format, self._dataset = read_dataset(self._source)
        self._matches = match_entries(self._dataset.entries, folder.path, folder.images)

    @property
    def new_images(self) -> int:
        """How many of the annotated images have no work."""
        statuses = map(self._folder.status, self._matches.entries)
        return sum(status == Status.NEW for status in statuses) + len(self._matches.embedded)

    def run(
        self,
        progress: Callable[[int, int], None] = lambda done, total: None,
        cancelled: Callable[[], bool] = lambda: False,
        *,
        replace_work: bool = False,
    ) -> ImportReport:
        """Save each image's annotations as its work. If it raises `Cancelled`, those done stay.

        An image that has work is skipped, unless told to `replace_work`. Undo then brings it back.
        """
        report = ImportReport(self.format, skipped=self._dataset.skipped + self._matches.skipped)
        images, first_saved = self._matches.entries | self._extracted(report), None
        add_sides(self._folder, source_sides(self._source, self._matches))
        for done, (image, entries) in enumerate(images.items(), 1):
            if cancelled():
                raise Cancelled
            try:
                store = self._folder.store(image)
                with keeping_stacks_open():
                    self._import_image(store, entries, replace_work, report)
                first_saved = first_saved or (store.path if report.imported else None)
            except InputError as error:
                report.skipped.append(str(error))
            progress(done, len(images))
        if first_saved:  # the folder opens where work was saved last, and review starts at the top
            with suppress(OSError):
                os.utime(first_saved, ns=(time.time_ns(),) * 2)
        return report

    def _extracted(self, report: ImportReport) -> dict[Path, dict[int, Entry]]:
        """Write out the images that are only inside their annotations, beside those if possible."""
        found = {}
        for entry in self._matches.embedded:
            assert entry.embedded
            inside = self._folder.path in entry.source.parents
            place = entry.source.parent if inside else self._folder.path
            try:
                suffix, data = entry.embedded()
                image = place / f"{entry.source.stem}{suffix}"
                if not image.exists():
                    write_bytes(image, data)
                elif image.read_bytes() != data:
                    raise InputError(f"{entry.source}: its image would overwrite {image}")
                found[image] = {0: entry}
            except InputError as error:
                report.skipped.append(str(error))
        return found

    def _import_image(
        self, store: Store, entries: dict[int, Entry], replace_work: bool, report: ImportReport
    ) -> None:
        if store.problem:
            raise InputError(store.problem)
        old = store.work or Work()
        if old.pages and not replace_work:
            report.with_work += 1
            raise InputError(f"{store.image}: it has work already")
        pages = {}
        for index, entry in entries.items():
            header = read_header(store.image, index)
            try:
                instances, left_out = entry.read(header)
            except InputError as error:
                raise InputError(entry.describe(error)) from error
            drawn = [instance for instance in instances if instance.mask]
            counts = Counter(left_out + [NO_PIXELS] * (len(instances) - len(drawn)))
            for kind, count in counts.items():
                report.skipped.append(entry.describe(f"{_counted(count, 'annotation')} {kind}"))
            if drawn or not (counts or header.pages > 1):  # an empty one is a negative example
                # A checksum costs a decoding, and the file's digest does for new work.
                pages[index] = Page(header.shape, store.checksum(index) if old.pages else ""), drawn
        if pages:
            work = self._work_with(old, pages)
            if work.objects[-1].id > MAX_LABEL:
                raise InputError(f"{store.image}: it would have over {MAX_LABEL:,} objects")
            if old.pages and old.before_removal and not old.includes(old.before_removal):
                store.keep_copy()  # undo reaches one step back, and this would be the second
            store.save(work, durable=store.work is not None)
            report.imported += 1
            report.objects += sum(len(drawn) for _, drawn in pages.values())

    def _work_with(self, old: Work, new: dict[int, tuple[Page, list[Instance]]]) -> Work:
        """`old` with some pages made anew. An instance keeps its id if no other class has it."""
        pages = {index: page for index, page in old.pages.items() if index not in new}
        kept = {label for page in pages.values() for label in page.objects}
        items = {item.id: item for item in old.objects if item.id in kept}
        highest = max([0, *kept, *(i.id for _, instances in new.values() for i in instances)])
        for index, (page, instances) in new.items():
            masks = {}
            for mask, name, crowd, own_id in instances:
                class_id, owner = self._class_id(name), items.get(own_id)
                if not (label := own_id) or (owner and owner.class_id != class_id):
                    label = highest = highest + 1
                items.setdefault(label, Item(label, class_id, crowd=crowd))
                masks[label] = mask
            pages[index] = page.plus_masks(masks)
        items = items or {1: Item(1, next(iter(self._class_ids.values())))}  # to draw with
        return replace(
            old,
            objects=tuple(items[label] for label in sorted(items)),
            pages=pages,
            done=old.done.difference(new),
            last_page=min(new),
            before_removal=replace(old, before_removal=None) if old.pages else old.before_removal,
        )

    def _class_id(self, name: str) -> int:
        if (name := name or DEFAULT_NAME) not in self._class_ids:
            self._folder.classes.add_all(map(ImportedClass, self._dataset.unnamed_before(name)))
            self._class_ids[name] = self._folder.classes.add(name).id
        return self._class_ids[name]

    @cached_property
    def _class_ids(self) -> dict[str, int]:
        """By name. The folder's class list changes only once there is something to save."""
        folder = self._folder
        if self._dataset.classes:
            folder.classes.add_all(self._dataset.classes, used=folder.class_counts())
        if hidden := self._mask_folders():
            folder.classes.add_mask_folders(hidden)
        return {entry.name: entry.id for entry in folder.classes.all}

    def _mask_folders(self) -> Iterable[Path]:
        """The subfolders that were taken for images until they were named as the source."""
        sources = {entry.source for entry in self._dataset.entries}
        by_folder = self._folder.contents.by_folder
        return [p for p in by_folder if p != self._folder.path and sources >= set(by_folder[p])]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
