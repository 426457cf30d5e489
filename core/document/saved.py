"""Between the user's work and the bytes of its saved file."""

import zlib
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.metadata import version

import msgspec
import numpy as np

from ..errors import InputError
from ..image.picture import require_size
from ..image.pixel_size import PixelSize
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, MAX_LABEL, Stroke, Tool
from ..settings import Settings
from . import schema
from .work import Baseline, Cleanup, Item, Work


@dataclass(frozen=True)
class Saved:
    """The work, and what ties it to its image and to its folder's classes."""

    work: Work
    digest: str
    class_list: str = ""
    class_names: dict[int, str] = field(default_factory=dict)


@cache
def running_release() -> str:
    return version("scribblecut")


def encode(saved: Saved) -> bytes:
    work = saved.work
    file = schema.SavedFile(
        schema.FORMAT,
        schema.VERSION,
        work.done,
        release=running_release() if work.release is None else work.release,
        image=schema.SavedImage(work.shape[1], work.shape[0], work.page, saved.digest),
        class_list=saved.class_list,
        objects=[
            schema.SavedObject(**asdict(item), class_name=saved.class_names.get(item.class_id, ""))
            for item in work.objects
        ],
        settings=_saved_settings(work.settings, work.cleanup),
        predictor=work.predictor,
        channels=work.channels,
        scale=schema.SavedScale(**asdict(work.scale)) if work.scale else None,
        split_touching=work.split_touching,
        strokes=[schema.SavedStroke(s.tool, s.label, s.radius, s.points) for s in work.strokes],
        imported=None if work.imported is None else _packed(work.imported),
        prior=None if work.prior is None else _packed(work.prior),
        baseline=_saved_baseline(work.baseline) if work.baseline else None,
        locked=None if work.locked is None else _packed(work.locked),
        mask=None if work.mask is None else _packed(work.mask),
    )
    return msgspec.json.encode(file, enc_hook=lambda numpy_value: numpy_value.item()) + b"\n"


def decode(data: bytes) -> Saved:
    """Raises InputError, which says whether the file is damaged or from a newer version."""
    try:
        text = data.decode("utf-8-sig")
        found = msgspec.json.decode(text, type=schema.Heading).version
        if found <= schema.VERSION:
            return _saved(msgspec.json.decode(text, type=schema.SavedFile))
    except (ValueError, msgspec.DecodeError, zlib.error, RecursionError) as error:
        raise InputError(f"the saved work is damaged ({' '.join(str(error).split())})") from error
    raise InputError(f"the saved work is from a newer ScribbleCut (format {found}); please upgrade")


def _saved(file: schema.SavedFile) -> Saved:
    shape = file.image.height, file.image.width
    require_size(*shape)

    def labels(data: bytes | None, lowest: int = 0) -> Runs | None:
        return None if data is None else _unpacked(data, shape, lowest)

    work = Work(
        shape,
        objects=tuple(Item(o.id, o.class_id, o.hidden, o.locked) for o in file.objects),
        strokes=tuple(Stroke(s.label, s.radius, s.points, s.tool) for s in file.strokes),
        imported=labels(file.imported, BACKGROUND),
        prior=labels(file.prior),
        baseline=_baseline(file.baseline, shape) if file.baseline else None,
        locked=labels(file.locked),
        settings=_settings(file.settings),
        cleanup=_cleanup(file.settings),
        predictor=file.predictor,
        page=file.image.page,
        channels=file.channels,
        scale=PixelSize(**msgspec.structs.asdict(file.scale)) if file.scale else None,
        split_touching=file.split_touching,
        done=file.done,
        mask=labels(file.mask),
        release=None if file.release == running_release() else file.release,
    )
    _require_objects(work)
    names = {entry.class_id: entry.class_name for entry in file.objects}
    return Saved(work, file.image.digest, file.class_list, names)


def _require_objects(work: Work) -> None:
    pictures = (
        work.imported,
        work.prior,
        work.locked,
        work.mask,
        work.baseline and work.baseline.mask,
    )
    used = {label for picture in pictures if picture for label in picture.areas}
    used |= {stroke.label for stroke in work.strokes if stroke.tool != Tool.ERASER}
    listed = {item.id for item in work.objects}
    if len(listed) < len(work.objects):
        raise ValueError("two objects have one id")
    if unlisted := used - listed - {BACKGROUND}:
        raise ValueError(f"object {min(unlisted)} is not listed")


def _saved_baseline(base: Baseline) -> schema.SavedBaseline:
    settings = _saved_settings(base.settings, base.cleanup)
    return schema.SavedBaseline(base.stroke_count, base.page, settings, _packed(base.mask))


def _baseline(base: schema.SavedBaseline, shape: tuple[int, int]) -> Baseline:
    mask, settings = _unpacked(base.mask, shape, 0), base.settings
    return Baseline(mask, base.stroke_count, _settings(settings), _cleanup(settings), base.page)


def _saved_settings(settings: Settings, cleanup: Cleanup) -> schema.SavedSettings:
    return schema.SavedSettings(**asdict(settings), **asdict(cleanup))


def _settings(s: schema.SavedSettings) -> Settings:
    return Settings(s.method, s.k, s.beta, s.gamma, s.beta_ant, s.elementwise, s.everywhere)


def _cleanup(settings: schema.SavedSettings) -> Cleanup:
    return Cleanup(settings.fill_holes, settings.remove_specks)


def _packed(labels: Runs) -> bytes:
    return zlib.compress(np.column_stack([labels.values, labels.lengths]).astype("<i4").data, 3)


def _unpacked(data: bytes, shape: tuple[int, int], lowest: int) -> Runs:
    pixels, inflater = shape[0] * shape[1], zlib.decompressobj()
    pairs = inflater.decompress(data, 8 * pixels + 1)  # at most one run for each pixel
    values, lengths = np.frombuffer(pairs, "<i4").reshape(-1, 2).T.astype(np.int64)
    if not inflater.eof or lengths.sum() != pixels or lengths.min() < 1:
        raise ValueError("a mask does not cover the image")
    if values.min() < lowest or values.max() > MAX_LABEL:
        raise ValueError("a mask has impossible labels")
    return Runs.of(shape, np.cumsum(lengths) - lengths, values)
