import numpy as np
import pytest
from PIL import Image

from scribblecut.core import Document


@pytest.fixture
def label():
    """Saves `labels` as the finished work on an image, which is made if it does not exist."""

    def save(
        image, labels, class_of=lambda label: 1, *, page=0, done=True, scale=None, everywhere=False
    ):
        if not image.exists():
            image.parent.mkdir(exist_ok=True)
            Image.fromarray(np.dstack([(labels > 0) * np.uint8(200)] * 3)).save(image)
        document = Document.open(image)
        document.configure(page, {"everywhere": everywhere})
        document.set_mask(labels.astype(int), page)
        for label in document.page(page).objects:
            document.set_object(label, class_id=class_of(label))
        document.set_scale(scale)
        document.set_done(page, done)
        document.save()

    return save
