"""What `scribblecut segment` does: the window's edits, made from options."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from scribblecut.core.cutout.cutout import CUTOUT_SUFFIXES, cutout_file, require_growth
from scribblecut.core.cutout.overlay import OVERLAY_SUFFIXES, overlay_file
from scribblecut.core.document.classes import Classes
from scribblecut.core.document.document import Document
from scribblecut.core.document.outputs import refuse_replacing_work
from scribblecut.core.document.store import Store
from scribblecut.core.document.work import Cleanup, Work
from scribblecut.core.errors import InputError
from scribblecut.core.image.picture import Picture
from scribblecut.core.io.atomic import refuse_overwriting, require_suffix, write_together
from scribblecut.core.io.images.masks import mask_png, read_mask
from scribblecut.core.io.images.reader import read_image
from scribblecut.core.io.images.stroke_picture import read_strokes
from scribblecut.core.masks.runs import Runs

from .options import chosen_settings, say


def run(options: Namespace) -> int:
    _check_outputs(options)
    chosen_settings(options)  # a wrong value is refused before anything is read
    fresh = bool(options.strokes or options.prior)
    classes = Classes(options.image.parent)
    store = Store(options.image, classes) if options.save or not fresh else None
    saved = _saved_work(store, options) if store and not fresh else None
    page = options.page - 1 if options.page is not None else saved.page if saved else 0
    picture = read_image(options.image, page)
    if store:
        store.work_for(picture.shape)
        if store.problem:
            raise InputError(store.problem)
    document = Document(saved or Work(picture.shape, page=page))
    _edit(document, picture, options)
    if document.work.mask is None and document.work.predictor and not options.assist:
        raise InputError(f"{options.image}: its assisted mask was never finished; give --assist")
    mask = _mask(document.work, picture)
    document.accept(document.work, mask)
    write_together(_files(picture, mask, options))
    if store and options.save:
        _save(document, store, classes, options)
    return 0


def _check_outputs(options: Namespace) -> None:
    outputs: list[tuple[Path | None, str, tuple[str, ...]]] = [
        (options.output, "mask", (".png",)),
        (options.cutout, "cut-out", CUTOUT_SUFFIXES),
        (options.overlay, "overlay", OVERLAY_SUFFIXES),
    ]
    paths = [path for path, _, _ in outputs if path]
    if not paths and not options.save:
        raise InputError("nothing to write: give -o, --cutout, --overlay or --save")
    if (options.class_name is not None or options.done) and not options.save:
        raise InputError("--class and --done describe saved work, so they need --save")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("two outputs have the same name")
    require_growth(options.grow)
    for path, kind, suffixes in outputs:
        if path:
            refuse_overwriting(path, [options.image, options.strokes, options.prior])
            refuse_replacing_work(path)
            require_suffix(path, kind, suffixes)
            if not path.parent.is_dir():
                raise InputError(f"{path}: cannot be written (its folder does not exist)")


def _saved_work(store: Store, options: Namespace) -> Work:
    if store.problem:
        raise InputError(store.problem)
    if store.work is None:
        read_image(options.image)  # a fault in the image itself is the more useful message
        raise InputError(f"{options.image}: it has no saved work; give --strokes STROKES.png")
    if store.changed and not options.allow_changed:
        raise InputError(f"{store.change_notice}; check it in the window, or give --allow-changed")
    return store.work


def _edit(document: Document, picture: Picture, options: Namespace) -> None:
    if options.assist:
        from scribblecut.core.predictors.sam.availability import DEFAULT_MODEL

        document.set_predictor(DEFAULT_MODEL if options.assist is True else options.assist)
    if options.prior:
        prior = read_mask(options.prior, picture.shape, picture.page)
        say(prior.report)
        document.import_mask(prior.labels)
    if options.strokes:
        document.import_strokes(read_strokes(options.strokes, picture))
    cleanup = document.work.cleanup
    document.set_page(picture.page)
    document.set_settings(chosen_settings(options, document.work.settings))
    document.set_cleanup(
        Cleanup(
            cleanup.fill_holes if options.fill_holes is None else options.fill_holes,
            cleanup.remove_specks if options.remove_specks is None else options.remove_specks,
        )
    )
    if options.split_touching is not None:
        document.set_split_touching(options.split_touching)


def _mask(work: Work, picture: Picture) -> Runs:
    if work.mask is not None:
        return work.mask
    from scribblecut.core.document.solve import finished_mask
    from scribblecut.core.pipeline.segmenter import Segmenter

    return finished_mask(work, Segmenter(picture, assist=work.predictor or False))


def _files(picture: Picture, mask: Runs, options: Namespace) -> dict[Path, bytes]:
    files = {}
    if options.output:
        files[options.output] = mask_png(mask)
    if path := options.cutout:
        files[path] = cutout_file(path, picture, mask, grow=options.grow, crop=options.crop)
    if path := options.overlay:
        files[path] = overlay_file(path, picture, mask)
    return files


def _save(document: Document, store: Store, classes: Classes, options: Namespace) -> None:
    work = replace(document.work, done=document.work.done or options.done)
    if options.class_name is not None:
        class_id = classes.add(options.class_name).id
        work = replace(work, objects=tuple(replace(o, class_id=class_id) for o in work.objects))
    # Strokes drawn in the window exist nowhere else, unlike those from a stroke picture.
    if store.work and store.work.strokes and store.work.strokes != work.strokes:
        say(f"the work that was drawn in the window is kept as {store.keep_copy()}")
    store.save(work, take_over=store.changed)
    if store.in_data_folder:
        say(f"the work could not go beside the image, so it is in {store.path}")
