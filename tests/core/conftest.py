import numpy as np
import pytest
from PIL import Image

from scribblecut.core.document.classes import Classes
from scribblecut.core.document.store import Store
from scribblecut.core.document.work import Item, Work
from scribblecut.core.masks.runs import Runs


@pytest.fixture
def label():
    """Saves `labels` as the finished work on an image, which is made if it does not exist."""

    def save(image, labels, class_of=lambda label: 1, **fields):
        if not image.exists():
            image.parent.mkdir(exist_ok=True)
            Image.fromarray(np.dstack([(labels > 0) * np.uint8(200)] * 3)).save(image)
        mask = Runs.from_dense(labels.astype(int))
        objects = tuple(Item(label, class_of(label)) for label in mask.areas)
        work = Work(mask.shape, objects, **{"prior": mask, "mask": mask, "done": True} | fields)
        Store(image, Classes(image.parent)).save(work)

    return save
