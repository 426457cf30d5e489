"""Between the user's work and the bytes of its saved file, which msgspec encodes as it stands.

The fields of `Work` and of all that it holds are therefore the saved format. A new field with a
default needs no new version. Renaming a field, or changing a default, does.
"""

import zlib
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from ..errors import InputError
from ..image.picture import require_size
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, MAX_ID, MAX_LABEL, Id
from .edits import DrawnTogether
from .page import Page, Side
from .work import Status, Work

VERSION = 4


class _Picture(NamedTuple):
    height: Side
    width: Side
    packed: bytes


class Heading(Struct):
    """The fields with which every version of the file begins, or may begin."""

    format: Literal["scribblecut"]
    version: Annotated[int, Meta(ge=1)]
    done: bool = False
    status: Status = Status.STARTED


class Saved(Heading, kw_only=True):
    """A whole saved file: the work, and what ties it to its image and to its folder's classes.

    `digest` is that of the image's file, and `class_list` the key of the folder's list.
    `class_names` lets the work keep its classes in another folder.
    """

    release: str = ""
    digest: str
    class_list: str
    class_names: dict[Id, str]
    work: Work

    @classmethod
    def of(cls, work: Work, digest: str, class_list: str, class_names: dict[int, str]) -> "Saved":
        status = work.status
        return cls(
            "scribblecut",
            VERSION,
            status == Status.DONE,
            status,
            release=_running_release(),
            digest=digest,
            class_list=class_list,
            class_names=class_names,
            work=work,
        )


def encode(saved: Saved) -> bytes:
    """Return the bytes of a saved file in the present version.

    The pages of the last work that was encoded are remembered, since the next save of a long
    stack has changed few of them.
    """
    global _last_pages
    known, pages = _last_pages, dict[int, tuple[Page, msgspec.Raw]]()

    def encoded(page: Page) -> Any:
        entry = pages.get(id(page)) or known.get(id(page))
        pages[id(page)] = entry or (page, msgspec.Raw(_ENCODER.encode(_with_order(page))))
        return pages[id(page)][1]

    work, _last_pages = _each_page(saved.work, encoded), pages
    return _ENCODER.encode(replace(saved, version=VERSION, work=work)) + b"\n"


def verify(saved: Saved, known: Work | None) -> None:
    """Raise ValueError if an odd value in `saved` would keep its file from opening.

    It costs far less than decoding: no picture is packed, and the pages of the `known` work,
    which has been saved before, are passed over.
    """
    sound = {id(page) for page in known.pages.values()} if known else set()

    def rest(work: Work) -> Work:
        pages = {n: _checked(page) for n, page in work.pages.items() if id(page) not in sound}
        earlier = work.before_removal and rest(work.before_removal)
        return replace(work, pages=pages, before_removal=earlier)

    _check_records(saved)
    _SKIMMING_DECODER.decode(_SKIMMING_ENCODER.encode(replace(saved, work=rest(saved.work))))


def decode(data: bytes) -> Saved:
    """Read a file of any version. Raises InputError if it is damaged or from a newer release."""
    from . import version1, version3  # they import this module

    try:
        text = data.decode("utf-8-sig")
        found = msgspec.json.decode(text, type=Heading).version
        if found > VERSION:
            raise _Newer(found)
        if found == VERSION:
            saved = _read(text)
        else:
            saved = version3.migrated(version1.read(text) if found == 1 else version3.read(text))
        _check_records(saved)
        _each_page(saved.work, _checked)
        return saved
    except _Newer as newer:
        cause = f"the saved work is from a newer ScribbleCut (format {newer}); please upgrade"
        raise InputError(cause) from None
    except (ValueError, msgspec.DecodeError, zlib.error, RecursionError, OverflowError) as error:
        raise InputError(f"the saved work is damaged ({' '.join(str(error).split())})") from error


class _Newer(Exception):
    """The file's version is above this release's."""


@cache
def _running_release() -> str:
    return version("scribblecut")


def _plain(value: Runs | np.generic) -> object:
    """Turn what msgspec does not know into what it does. A picture is [height, width, runs]."""
    return (*value.shape, value.packed) if isinstance(value, Runs) else value.item()


_ENCODER = msgspec.json.Encoder(enc_hook=_plain)
_NO_PICTURE = Runs.empty((1, 1))
_SKIMMING_ENCODER = msgspec.json.Encoder(enc_hook=lambda v: 0 if isinstance(v, Runs) else _plain(v))
_SKIMMING_DECODER = msgspec.json.Decoder(Saved, dec_hook=lambda *_: _NO_PICTURE)
_last_pages: dict[int, tuple[Page, msgspec.Raw]] = {}  # by the identity of each page


def _read(text: str) -> Saved:
    """Decode a file of the present version. Equal pictures are unpacked once, and shared."""

    @cache
    def picture(height: int, width: int, packed: bytes) -> Runs:
        require_size(height, width)
        return Runs.unpacked(packed, (height, width), BACKGROUND, MAX_ID)

    def hook(_: type, value: Any) -> Runs:
        return picture(*msgspec.convert(value, _Picture))

    saved = msgspec.json.decode(text, type=Saved, dec_hook=hook)
    return replace(saved, work=_each_page(saved.work, _in_order))


def _each_page(work: Work, change: Callable[[Page], Page]) -> Work:
    earlier = work.before_removal and _each_page(work.before_removal, change)
    pages = {index: change(page) for index, page in work.pages.items()}
    return replace(work, pages=pages, before_removal=earlier)


def _with_order(page: Page) -> Page:
    """Spell out the order of a page's masks, since an editor may sort the keys of a JSON file."""
    return replace(page, order=tuple(page.masks)) if len(page.masks) > 1 else page


def _in_order(page: Page) -> Page:
    """Put the masks of a page that was just read in their saved order."""
    if not page.order:
        return page
    if sorted(page.order) != sorted(page.masks):
        raise ValueError("the order of a page does not list its objects")
    return replace(page, masks={label: page.masks[label] for label in page.order}, order=())


def _check_records(saved: Saved) -> None:
    """Raise ValueError if the work contradicts itself in a way that its types cannot rule out."""
    if unnamed := saved.work.class_ids - saved.class_names.keys():
        raise ValueError(f"class {min(unnamed)} has no name")
    work: Work | None = saved.work
    while work:
        if len(work.by_id) < len(work.objects):
            raise ValueError("two objects have one number")
        if not work.done <= work.pages.keys():
            raise ValueError("a page that is done is missing")
        own = frozenset[int]().union(*({*p.own, *p.bare_boxes} for p in work.pages.values()))
        if unlisted := own - work.by_id.keys():
            raise ValueError(f"object {min(unlisted)} is not listed")
        work = work.before_removal


def _checked(page: Page) -> Page:
    """Return the page, or raise ValueError if one of its pictures has the wrong size or values."""
    require_size(*page.shape)
    groups, found = (*page.suggestions, *page.rejected), page.classification
    stroke_pictures = [edit.picture for edit in page.edits if isinstance(edit, DrawnTogether)]
    for lowest, highest, pictures in (
        (0, 1, page.masks.values()),
        (-1, 1, [change for edit in page.edits for change in edit.effect.values()]),
        (0, MAX_ID, [group.found for group in groups]),
        (0, MAX_LABEL, [found.prior, found.labels] if found else []),
        (BACKGROUND, MAX_ID, [*stroke_pictures, found and found.picture]),
    ):
        for picture in pictures:
            if not isinstance(picture, Runs):
                continue
            if picture.shape != page.shape:
                raise ValueError("a mask does not cover the image")
            if picture.extremes[0] < lowest or picture.extremes[1] > highest:
                raise ValueError("a mask has impossible labels")
    return page
