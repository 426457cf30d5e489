"""Bringing a dataset's annotations into a folder, as saved work."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..document.page import Page
from ..document.work import Status, Work
from ..errors import Cancelled, InputError, Progress, Stop, never
from ..io.atomic import write_bytes
from ..io.datasets.annotations import NO_PIXELS, Entry, ImportedClass, Source
from ..io.datasets.matching import choose_entries, source_sides
from ..io.datasets.readers import read_dataset
from ..io.images.reader import keeping_stacks_open, read_header
from ..masks.stroke import MAX_ID
from .class_list import DEFAULT_NAME
from .folder import Folder
from .imported_work import ImportedPage, imported_work
from .placements import add_sides
from .store import Store


@dataclass
class ImportReport:
    """What an import did. An object that spans pages counts once on each."""

    format: str
    imported: int = 0  # images
    by_class: Counter[str] = field(default_factory=Counter)  # objects, by their class's name
    crowds: int = 0  # objects that are marked as crowds
    boxes: int = 0  # annotations that have only a box, and no mask yet
    with_work: int = 0  # images that were skipped because they have work
    unwritten: int = 0  # images whose work could not be saved
    skipped: list[str] = field(default_factory=list)  # a line each, naming the file and the cause

    @property
    def objects(self) -> int:
        return self.by_class.total()

    @property
    def summary(self) -> str:
        """A sentence for each of the counts that matters, except those by class."""
        text = f"Imported {_counted(self.objects, 'object')} on {_counted(self.imported, 'image')}."
        if self.boxes:
            text += f" Annotations with only a box, which need a mask: {self.boxes:,}."
        if self.crowds:
            text += f" Marked as crowds, which trainers leave out: {self.crowds:,}."
        if self.with_work:
            text += f" {_counted(self.with_work, 'image')} had work already, which was kept."
        if self.unwritten:
            text += f" The work on {_counted(self.unwritten, 'image')} could not be saved."
        return text

    @property
    def class_counts(self) -> list[str]:
        """A text such as `cat: 12` for each class that has objects, the most frequent first."""
        return [f"{name}: {count:,}" for name, count in self.by_class.most_common()]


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
        self.format, self._dataset, self._candidates = read_dataset(self._source)
        self._entries, self._unmatched = choose_entries(self._source, self._candidates)

    @property
    def new_images(self) -> int:
        """How many of the annotated images have no work."""
        statuses = map(self._folder.status, self._entries)
        return sum(status == Status.NEW for status in statuses) + len(self._candidates.embedded)

    def run(
        self,
        progress: Progress = lambda done, total: None,
        cancelled: Stop = never,
        *,
        replace_work: bool = False,
        clear_crowds: bool = False,
        boxes: bool = False,
    ) -> ImportReport:
        """Save each image's annotations as its work. After `Cancelled`, what was saved stays.

        An image that has work is skipped, unless `replace_work` is true; undo then brings the old
        work back. With `clear_crowds`, what the source marks as a crowd becomes an ordinary object.
        A page that has only boxes is imported only if `boxes` is true. They are saved without
        masks, which the run `FillBoxes` then makes.
        """
        report = ImportReport(self.format, skipped=self._dataset.skipped + self._unmatched)
        images, first_saved = self._entries | self._extracted(report), None
        sides = source_sides(self._source, self._dataset, self._candidates.images, self._entries)
        add_sides(self._folder, sides)
        for done, (image, entries) in enumerate(images.items(), 1):
            if cancelled():
                raise Cancelled
            try:
                store = self._folder.store(image)
                if store.work and store.work.pages and not replace_work:
                    report.with_work += 1
                    report.boxes += store.work.bare_boxes
                    raise InputError(f"{image}: it has work already")
                pages = _read_pages(store, entries, clear_crowds, report.skipped)
                report.boxes += sum(len(page.boxes) for page in pages.values() if page)
                if not boxes:
                    pages = {n: p for n, p in pages.items() if not p or p.masks or not p.boxes}
                if pages:
                    self._save(store, pages, report)
                    first_saved = first_saved or store.path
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
        for entry in self._candidates.embedded:
            assert entry.embedded
            inside = self._folder.path in entry.source.parents
            place = entry.source.parent if inside else self._folder.path
            try:
                suffix, data = entry.embedded()
                image = place / f"{entry.source.stem}{suffix}"
                if not image.exists():
                    with _counting_failure(report):
                        write_bytes(image, data)
                elif image.read_bytes() != data:
                    raise InputError(f"{entry.source}: its image would overwrite {image}")
                found[image] = {0: entry}
            except InputError as error:
                report.skipped.append(str(error))
        return found

    def _save(
        self, store: Store, pages: dict[int, ImportedPage | None], report: ImportReport
    ) -> None:
        """Save `pages` into an image's work and count them, or raise InputError."""
        with _counting_failure(report):
            if store.problem:
                raise InputError(store.problem)
            self._class_ids  # noqa: B018 - even an empty image brings the dataset's classes
            old = store.work or Work()
            work = imported_work(old, pages, self._class_id)
            if work.next_id - 1 > MAX_ID:
                raise InputError(f"{store.image}: it would have over {MAX_ID:,} objects")
            if old.pages and old.before_removal and not old.includes(old.before_removal):
                store.keep_copy()  # undo reaches one step back, and this would be the second
            store.save(work, durable=store.work is not None)
        instances = [each for page in pages.values() if page for each in page.masks + page.boxes]
        report.imported += 1
        report.by_class.update(instance.class_name or DEFAULT_NAME for instance in instances)
        report.crowds += sum(instance.crowd for instance in instances)

    def _class_id(self, name: str) -> int:
        """Return the id of the folder's class of that name, which is made if there is none."""
        if (name := name or DEFAULT_NAME) not in self._class_ids:
            self._folder.classes.add_all(map(ImportedClass, self._dataset.unnamed_before(name)))
            self._class_ids[name] = self._folder.classes.add(name).id
        return self._class_ids[name]

    @cached_property
    def _class_ids(self) -> dict[str, int]:
        """The folder's class ids by name. Its first use adds the dataset's classes to them."""
        folder = self._folder
        if self._dataset.classes:
            folder.classes.add_all(self._dataset.classes, used=folder.class_counts())
        if hidden := self._mask_folders():
            folder.classes.add_mask_folders(hidden)
        return {entry.name: entry.id for entry in folder.classes.all}

    def _mask_folders(self) -> Iterable[Path]:
        """Return the subfolders that were listed as images, but that hold the source's masks."""
        sources = {entry.source for entry in self._dataset.entries}
        by_folder = self._folder.contents.by_folder
        return [p for p in by_folder if p != self._folder.path and sources >= set(by_folder[p])]


def _read_pages(
    store: Store, entries: dict[int, Entry], clear_crowds: bool, skipped: list[str]
) -> dict[int, ImportedPage | None]:
    """Read the pages of one image that the import changes. What is left out goes to `skipped`."""
    old, pages = store.work.pages if store.work else {}, dict[int, ImportedPage | None]()
    with keeping_stacks_open() if len(entries) > 1 else nullcontext():
        for index, entry in entries.items():
            header = read_header(store.image, index)
            try:
                instances, left_out, rectangles = entry.read(header)
            except InputError as error:
                raise InputError(entry.describe(error)) from error
            drawn, boxes = (
                [i._replace(crowd=False) if clear_crowds else i for i in each if i.mask]
                for each in (instances, rectangles)
            )
            causes = left_out + [NO_PIXELS for i in (*instances, *rectangles) if not i.mask]
            for kind, count in Counter(causes).items():
                skipped.append(entry.describe(f"{_counted(count, 'annotation')} {kind}"))
            # An empty image is a negative example, but a label stack has a page for every slice.
            if drawn or boxes or not (causes or header.pages > 1):
                # A checksum costs a decoding. For new work, the file's digest is enough.
                checksum = store.checksum(index) if old else ""
                pages[index] = ImportedPage(Page(header.shape, checksum), drawn, boxes)
            elif index in old and not causes:
                pages[index] = None
    return pages


@contextmanager
def _counting_failure(report: ImportReport) -> Iterator[None]:
    """Count an InputError in the block as an image that could not be written."""
    try:
        yield
    except InputError:
        report.unwritten += 1
        raise


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
