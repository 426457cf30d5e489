"""What `scribblecut segment` does: the window's edits, made from options."""

from argparse import Namespace
from pathlib import Path

from scribblecut.core.cutout.layout import CUTOUT_SUFFIXES
from scribblecut.core.cutout.objects import PageObjects
from scribblecut.core.cutout.overlay import OVERLAY_SUFFIXES, overlay_file
from scribblecut.core.cutout.writer import cutout_files
from scribblecut.core.document.edits import CLEANUPS, Placed
from scribblecut.core.document.page import Page
from scribblecut.core.document.suggestions import Classification
from scribblecut.core.errors import InputError
from scribblecut.core.image.picture import Picture
from scribblecut.core.io.atomic import require_suffix, write_together
from scribblecut.core.io.images.masks import mask_png, read_mask
from scribblecut.core.io.images.stroke_picture import read_strokes
from scribblecut.core.predictors.models import model_name
from scribblecut.core.project.document import Document
from scribblecut.core.project.outputs import refuse_replacing_work, with_record
from scribblecut.core.project.store import Store
from scribblecut.core.settings import Settings

from .cutout_options import given_cutout_options
from .options import check_output, given_settings, say


def run(options: Namespace) -> int:
    """Make the mask that `options` describe, write the outputs, and return the exit status."""
    _check_outputs(options)
    Settings(**given_settings(options))  # a wrong value is refused before anything is read
    afresh = bool(options.strokes or options.prior)
    document = _open(options, with_saved_work=options.save or not afresh)
    if options.page is not None:
        page = options.page - 1
    else:
        page = 0 if afresh else document.work.last_page
    picture = document.picture(page)
    if afresh:
        _start_again(document, picture, options)
    else:
        _adjust_saved_work(document, page, options)
    _apply_switches(document, page, options)
    _write_outputs(document, picture, options)
    if options.save:
        _save(document, page, options)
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
    given_cutout_options(options)
    for path, kind, suffixes in outputs:
        if path:
            _check_file(path, options)
            require_suffix(path, kind, suffixes)


def _check_file(path: Path, options: Namespace) -> None:
    check_output(path, [options.image, options.strokes, options.prior])
    refuse_replacing_work(path)


def _open(options: Namespace, *, with_saved_work: bool) -> Document:
    image = options.image
    store = Store(image, load=with_saved_work)
    if store.problem:
        raise InputError(store.problem)
    if store.notice:
        say(store.notice)
    document = Document(store, assist=options.assist)
    if options.allow_changed:
        document.accept_changed_image()
    return document


def _start_again(document: Document, picture: Picture, options: Namespace) -> None:
    """Replace the page's work by the given prior and strokes.

    The new objects take the class of the old ones, if those all had one class.
    """
    page, work = picture.page, document.work
    classes = {info.class_id for info in work.infos_on(document.page(page)).values()}
    class_id = classes.pop() if len(classes) == 1 else 1
    document.start_again(page)
    document.configure(page, given_settings(options))
    if options.prior:
        prior = read_mask(options.prior, picture)
        say(prior.report)
        document.import_mask(prior.labels, page, class_id)
    if options.strokes:
        document.import_strokes(read_strokes(options.strokes, picture), page, class_id)


def _adjust_saved_work(document: Document, page: int, options: Namespace) -> None:
    """Solve the page's saved work again with the options that were given."""
    if page not in document.work.pages:
        what = f"page {page + 1}" if document.work.pages else "it"
        raise InputError(f"{options.image}: {what} has no saved work; give --strokes STROKES.png")
    if page in document.changed_pages:
        notice = document.store.change_notice
        raise InputError(f"{notice}; check it in the window, or give --allow-changed")
    is_done = page in document.work.done
    document.set_done(page, False)  # or its regions would not follow the options
    document.configure(page, given_settings(options))
    document.set_done(page, is_done)
    if model := model_name(options.assist):
        document.solve_again(page, lambda edit: edit.predictor != model)


def _apply_switches(document: Document, page: int, options: Namespace) -> None:
    for name, cleanup in CLEANUPS.items():
        if (wanted := getattr(options, name)) is not None:
            document.clean_up(page, cleanup, wanted=wanted)
    if options.split_touching is not None:
        document.use_regions(document.regions.splitting(options.split_touching))
    if edges := given_cutout_options(options).edges:
        document.set_edges(page, **edges)


def _write_outputs(document: Document, picture: Picture, options: Namespace) -> None:
    """Write the mask, the overlay and the cut-outs that were asked for: all of them, or none."""
    mask, files, leaving = document.labels(picture.page), {}, list[Path]()
    if options.output:
        files[options.output] = mask_png(mask)
    if path := options.overlay:
        files[path] = overlay_file(path, picture, mask)
    if options.cutout:
        page, wanted = document.page(picture.page), given_cutout_options(options)
        objects = PageObjects(picture, page, document.work.hidden)
        cutouts = dict(cutout_files(options.cutout, objects, wanted))
        for path in cutouts:
            if path.resolve() in map(Path.resolve, files):
                raise InputError("two outputs have the same name")
            _check_file(path, options)
        cutouts, leaving = with_record(options.cutout, cutouts, options.image)
        files |= cutouts
    write_together(files, leaving)


def _save(document: Document, page: int, options: Namespace) -> None:
    """Save the work with its class and status. Edited work that it replaces is kept as a copy."""
    store = document.store
    if options.done:
        document.set_done(page, True)
    if options.class_name is not None:
        class_id = store.classes.add(options.class_name).id
        found = document.page(page).classification
        for label in found.classes if found else ():
            document.set_label_class(label, class_id)
        named = document.page(page).own if found else set(document.page(page).objects)
        document.set_objects(named, page, class_id=class_id)
    if options.split_touching is not None and document.regions != store.classes.regions:
        store.classes.set_regions(document.regions)
        say(f"splitting is now {'on' if options.split_touching else 'off'} for the whole folder")
    old = store.work.pages.get(page) if store.work else None
    if old and old.is_edited and not old.is_blank and _inputs(old) != _inputs(document.page(page)):
        say(f"the earlier work is kept as {store.keep_copy()}")
    document.save()
    if store.in_data_folder:
        say(f"the work could not go beside the image, so it is in {store.path}")


def _inputs(page: Page) -> tuple[object, ...]:
    """Return all that was drawn on a page or brought into it, which no option can make again."""
    masks = [edit.effect for edit in page.edits if isinstance(edit, Placed)]
    found = page.classification or Classification(page.settings)
    drawn = page.strokes + found.strokes, page.picture or found.picture
    return drawn, masks, found.prior, page.rejected, page.edges.refined
