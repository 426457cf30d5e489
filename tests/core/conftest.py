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
        for label in np.unique(labels[labels > 0]).astype(int).tolist():
            if everywhere:
                document.set_label_class(label, class_of(label))
            else:
                document.set_objects([label], page, class_id=class_of(label))
        document.set_scale(scale)
        document.set_done(page, done)
        document.save()

    return save


@pytest.fixture
def image(tmp_path):
    path = tmp_path / "photos" / "cat é.png"
    path.parent.mkdir()
    Image.fromarray(np.arange(60 * 80, dtype=np.uint8).reshape(60, 80)).save(path)
    return path
