"""Labelled pages as exports take them, made without a document or a solver."""

import numpy as np

from scribblecut.core.document.page import Page
from scribblecut.core.document.work import ObjectInfo, Work
from scribblecut.core.image.calibration import Calibration, TypedCalibration
from scribblecut.core.io.datasets.sample import Category, Sample
from scribblecut.core.masks.objects import split
from scribblecut.core.masks.runs import Runs

CATEGORIES = {1: Category(1, "cell", (9, 9, 9)), 2: Category(2, "debris", (1, 1, 1))}


def overruling(*values):
    return TypedCalibration(Calibration(*values))


def sample_of(image, objects, page=0, class_of=lambda label: 1, **fields):
    """`objects` is a label array, or boolean arrays by id from back to front."""
    if isinstance(objects, np.ndarray):
        shape, masks = objects.shape, split(Runs.from_dense(objects))
    else:
        masks = {label: Runs.from_dense(inside) for label, inside in objects.items()}
        shape = next(iter(masks.values())).shape
    content = Page(shape).plus_masks(masks)
    work = Work(tuple(ObjectInfo(n, class_of(n)) for n in sorted(masks)), {page: content})
    return Sample(
        image=image, page=page, work=work, content=content, categories=CATEGORIES, **fields
    )
