"""A folder's classes and pixel size, kept in step with their file and with the saved work."""

import secrets
import threading
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from ..document.codec import Saved
from ..document.suggestions import RegionOptions
from ..document.work import Work
from ..errors import InputError
from ..image.calibration import Calibration, TypedCalibration
from ..image.palette import Colour, object_colour
from ..io.datasets.annotations import ImportedClass
from ..io.listing import absolute, modified_time, relative_name
from ..settings import require_text
from .class_list import (
    DEFAULT_NAME,
    FIRST_LIST,
    ClassList,
    ObjectClass,
    carried_list,
    list_path,
    read_list,
    serving_folder,
    write_list,
)


class Classes:
    """The class list that serves a folder. Any thread may use it.

    Every change is written at once, on top of what other windows have written.
    No change rewrites saved work, whose classes are translated as it is read.

    Attributes
    ----------
    folder : the one that holds the list, which for a subfolder may be one above.
    problem : why the file cannot be read, or "". Until it can, changes raise InputError.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.problem = serving_folder(absolute(folder)), ""
        self._list, self._lock = FIRST_LIST, threading.RLock()
        self._adopted: dict[int, ObjectClass] = {}  # met in saved work, and not yet written
        self._served: set[str] = set()
        self._own_lists: dict[Path, Classes | None] = {}  # by subfolder
        self._modified = 0  # the time of the list's file
        self.refresh()

    @property
    def key(self) -> str:
        """The random text by which saved work names this list, or "" until it is first written."""
        return self._list.key

    @property
    def contents(self) -> ClassList:
        return self._list

    @property
    def regions(self) -> RegionOptions | None:
        """How every image's classified pixels are divided into objects, if that has been set.

        Work keeps the id of a class that was merged, so that id is uncounted if its heir is.
        """
        if (options := self._list.regions) is None:
            return None
        ids = options.uncounted.union(entry.id for entry in self._list.removed)
        uncounted = frozenset(n for n in ids if self[n].id in options.uncounted)
        return replace(options, uncounted=uncounted)

    @property
    def calibration(self) -> TypedCalibration:
        """The folder's pixel size, slice spacing and frame interval."""
        own = self._list
        values = Calibration(own.scale or own.default_scale, own.slice_spacing, own.frame_interval)
        return (
            TypedCalibration(overruling=values) if own.scale else TypedCalibration(default=values)
        )

    @property
    def all(self) -> list[ObjectClass]:
        """The classes in the user's order, followed by those that were only met in saved work."""
        written = self._list.classes
        ids = {entry.id for entry in written} if self._adopted else ()
        return [*written, *(entry for entry in self._adopted.values() if entry.id not in ids)]

    def __getitem__(self, class_id: int) -> ObjectClass:
        """Return the class that objects of this id have now, which after a merge has another id."""
        entry = self._entry(class_id)
        entry = self._entry(entry.merged_into) if entry and entry.merged_into else entry
        return entry or ObjectClass(class_id, f"class {class_id}", object_colour(class_id))

    def refresh(self) -> None:
        """Take in what other windows have written."""
        with self._lock:
            try:
                if path := list_path(self.folder):
                    self._list, self._modified = read_list(path), modified_time(path)
                self.problem = ""
            except InputError as error:
                self.problem = str(error)
                # With a key, work that is saved now is later matched by name.
                self._list = replace(self._list, key=self.key or "unread")

    def add(self, name: str, colour: Colour | None = None) -> ObjectClass:
        """Return the class of that name, which is made if there is none."""
        with self._changing():
            entry = self._named(name) or self._new(name, colour=colour)
            self._list = self._list.plus(entry)
            return entry

    def add_all(self, classes: Iterable[ImportedClass], used: Container[int] | None = None) -> None:
        """Append the classes whose names are new, and give known ones a COCO id if they lack one.

        They take the place of the default class, if that is known not to be among the `used` ids.
        """
        with self._changing():
            names = set()
            for name, coco_id, supercategory in dict.fromkeys(classes):
                entry = self._named(name) or self._new(name)
                names.add(entry.name)
                if entry.coco_id is None:
                    entry = replace(entry, coco_id=coco_id, supercategory=supercategory)
                    self._list = self._list.plus(entry)
            default = self._named(DEFAULT_NAME) if names and DEFAULT_NAME not in names else None
            if default and default.is_default and used is not None and default.id not in used:
                self._list = self._list.without(default)

    def change(self, class_id: int, name: str | None = None, colour: Colour | None = None) -> None:
        """Give a class another name or colour. Earlier names are kept, since work holds them."""
        with self._changing():
            old = self[class_id]
            name = old.name if name is None else _checked(name)
            if (self._named(name) or old).id != old.id:
                raise InputError(f"there is already a class called {name!r}")
            former = tuple(dict.fromkeys(n for n in (*old.former_names, old.name) if n != name))
            new = replace(old, name=name, colour=colour or old.colour, former_names=former)
            self._list = self._list.plus(new)

    def reorder(self, ids: Sequence[int]) -> None:
        with self._changing():
            self._list = self._list.ordered(ids)

    def remove(self, class_id: int, into: int | None = None) -> None:
        """Merge a class `into` another, or else delete it.

        A deleted class comes back when work is read in which a drawn object still has it.
        """
        with self._changing():
            self._list = self._list.without(self[class_id], None if into is None else self[into])

    def restore(self, class_id: int, before: ClassList) -> None:
        """Undo `remove`, given the `contents` from before it."""
        with self._changing():
            if any(entry.id == class_id for entry in self._list.removed):  # or it came back itself
                self._list = self._list.restored(class_id, before)

    def set_regions(self, options: RegionOptions | None) -> None:
        with self._changing():
            self._list = replace(self._list, regions=options)

    def set_calibration(self, calibration: TypedCalibration) -> None:
        """Replace the folder's calibration. Overruling values must include a pixel size."""
        overruling, default = calibration
        _, spacing, interval = overruling.over(default)
        with self._changing():
            self._list = replace(
                self._list,
                scale=overruling.pixel_size,
                default_scale=default.pixel_size,
                slice_spacing=spacing,
                frame_interval=interval,
            )

    def scaling(self, image: Path) -> "Classes":
        """Return the list whose calibration serves `image`.

        A subfolder that was calibrated when it was opened alone keeps that calibration.
        """
        own = self._own_list(image.parent)
        return own if own and own.calibration != TypedCalibration() else self

    def calibration_of(self, image: Path, work: Work) -> TypedCalibration:
        """Return all that the user has typed for an image: in its `work`, and for its folder."""
        own = Calibration(work.scale, work.slice_spacing, work.frame_interval)
        overruling, default = self.scaling(image).calibration
        return TypedCalibration(own.over(overruling), default)

    def serve(self, folders: Iterable[Path]) -> None:
        """Have these subfolders use this list even when opened alone, from the next write on."""
        self._served |= self._relative_names(folders) - {""}

    def mask_folders(self, within: Path) -> list[str]:
        """Return the subfolders that were imported as masks, by their names from `within`."""
        within, paths = absolute(within), (self.folder / f for f in self._list.mask_folders)
        return [relative_name(path, within) for path in paths if within in path.parents]

    def add_mask_folders(self, folders: Iterable[Path]) -> None:
        with self._changing():
            names = self._relative_names(folders).union(self._list.mask_folders)
            self._list = replace(self._list, mask_folders=tuple(sorted(names)))

    @property
    def included(self) -> tuple[str, ...]:
        """The groups of `Contents.left_out` that the user wants among the images."""
        return self._list.included

    def set_included(self, groups: Iterable[str]) -> None:
        with self._changing():
            self._list = replace(self._list, included=tuple(sorted(set(groups))))

    def translate(self, saved: Saved, image: Path, modified: int) -> dict[int, int]:
        """Return our id for each class in the saved file of `image`, written at time `modified`.

        The file may come from another folder. A copy of this one shares our key, but may have given
        an id to another class, so an id counts only with a name that it has had here.
        A class that is new here is written only by `keep_adopted`, since viewing writes nothing.
        """
        with self._lock:
            self.refresh()
            names, is_ours = saved.class_names, saved.class_list in ("", self.key)
            own = self._own_list(image.parent)
            if own and saved.class_list in ("", own.key):
                own_ids = own.translate(saved, image, modified)
                names, is_ours = {old: own[new].name for old, new in own_ids.items()}, False
            carried = None if is_ours else carried_list(image.parent, saved.class_list)
            if carried:
                names = {old: carried.present_name(old, name) for old, name in names.items()}
            # Version 1 kept no former names, so any renaming since the save is possible.
            any_name = saved.version == 1 and modified <= self._modified
            ids = {}
            for class_id, name in sorted(names.items()):
                entry = self._entry(class_id) if is_ours else None
                if not (entry and (any_name or name in self._names_of(entry))):
                    name = name.strip() or self[class_id].name
                    entry = self._named(name) or (
                        self._once_named(name) if own or carried else None
                    )
                    entry = entry or self._adopt(self._new(name, class_id))
                listed = self._listed(self[entry.id], class_id, saved.work)
                # A merged class keeps its id in the work, so that the merge can be undone.
                ids[class_id] = entry.id if listed.id == entry.merged_into else listed.id
            return ids

    def keep_adopted(self) -> None:
        """Write what the list has gained by being used, before saved work relies on it."""
        with self._lock:
            unlisted = self.key and not self._served.issubset(self._list.subfolders)
            if self._adopted or unlisted:
                self.refresh()
                if not self.problem:
                    with self._changing():
                        pass

    def _names_of(self, entry: ObjectClass) -> set[str]:
        """Return every name under which work may have been saved with the class's id."""
        return {"", *(n for c in (entry, self[entry.id]) for n in (c.name, *c.former_names))}

    def _listed(self, entry: ObjectClass, saved_id: int, work: Work) -> ObjectClass:
        """Return `entry` or what took its place. A deleted class comes back if `work` uses it."""
        if entry not in self._list.removed:
            return entry
        if successor := self._named(entry.name):
            return successor
        return self._adopt(entry) if saved_id in class_counts(work) else self.all[0]

    def _own_list(self, subfolder: Path) -> "Classes | None":
        """Return the list that a subfolder got when it was opened alone, if it has one."""
        if subfolder not in self._own_lists:
            has_own = absolute(subfolder) != self.folder and list_path(subfolder)
            self._own_lists[subfolder] = Classes(subfolder) if has_own else None
        return self._own_lists[subfolder]

    def _relative_names(self, folders: Iterable[Path]) -> set[str]:
        return {relative_name(absolute(folder), self.folder) for folder in folders}

    def _entry(self, class_id: int) -> ObjectClass | None:
        known = (*self._list.classes, *self._adopted.values(), *self._list.removed)
        return next((entry for entry in known if entry.id == class_id), None)

    def _named(self, name: str) -> ObjectClass | None:
        name = name.strip()
        return next((entry for entry in self.all if entry.name == name), None)

    def _once_named(self, name: str) -> ObjectClass | None:
        known = (*self._list.classes, *self._list.removed)
        return next((entry for entry in known if name in (entry.name, *entry.former_names)), None)

    def _new(self, name: str, wanted_id: int = 0, colour: Colour | None = None) -> ObjectClass:
        """Return a class with `wanted_id` if no class has ever had that, and else with a new id."""
        taken = {entry.id for entry in (*self.all, *self._list.removed)}
        class_id = wanted_id if wanted_id and wanted_id not in taken else max(taken, default=0) + 1
        return ObjectClass(class_id, _checked(name), colour or object_colour(class_id))

    def _adopt(self, entry: ObjectClass) -> ObjectClass:
        """List a class that was met in saved work, without writing it yet."""
        self._adopted = self._adopted | {entry.id: entry}
        return entry

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Read the list, let the block replace it, and write it. A failure changes nothing."""
        with self._lock:
            self.refresh()
            if self.problem:
                raise InputError(self.problem)
            before = self._list, self._adopted
            key = self.key or secrets.token_hex(8)
            served = tuple(sorted(self._served.union(self._list.subfolders)))
            try:
                self._list = replace(self._list.plus(*self.all), key=key, subfolders=served)
                self._adopted = {}
                yield
                write_list(self.folder, self._list)
            except BaseException:
                self._list, self._adopted = before
                raise


def class_counts(work: Work) -> Counter[int]:
    """Count the objects of each class id, leaving out those that were never drawn."""
    listed = (label for page in work.pages.values() for label in (*page.own, *page.bare_boxes))
    classes = {label: work.by_id[label].class_id for label in listed}
    for page in work.pages.values():
        classes |= work.classes_on(page)
    return Counter(classes.values())


def describe_usage(objects: int, images: int) -> str:
    """Return the words for how much a class is used, such as `12 objects on 3 images`."""
    return f"{objects:,} object{'s' * (objects != 1)} on {images:,} image{'s' * (images != 1)}"


def _checked(name: str) -> str:
    if not name.strip():
        raise InputError("a class needs a name")
    return require_text("a class's name", name.strip())
