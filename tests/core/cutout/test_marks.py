import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from scribblecut.core import Document
from scribblecut.core.cutout.cutout import cut_out

BLOCK = np.zeros((160, 240), bool)
BLOCK[40:120, 30:100] = True
UPPER, LOWER = np.s_[60:62, 104:114], np.s_[100:102, 104:114]  # on two wires
ROUND_LOWER = [(101, 92), (200, 92), (200, 110), (101, 110)]
REMOVALS = {
    "stroke": lambda document: document.draw([(108, 101), (190, 101)], -1, 7),
    "exact": lambda document: document.draw([(108, 101), (190, 101)], -1, 7, tool="exact"),
    "lasso": lambda document: document.draw(ROUND_LOWER, -1, tool="lasso"),
    "rubbing": lambda document: document.refine([(108, 101), (190, 101)], 7, erase=True),
}


def opened(path, alpha):
    pixels = 220 - 180 * alpha[..., None] + np.random.default_rng(0).normal(0, 1.5, (160, 240, 3))
    Image.fromarray(pixels.astype(np.uint8)).save(path)
    document = Document.open(path)
    document.set_mask(BLOCK.astype(np.uint8))
    return document


@pytest.fixture
def wired(tmp_path):
    alpha = BLOCK.astype(float)
    alpha[[60, 61, 100, 101], 100:180] = 1
    return opened(tmp_path / "a.png", alpha)


def alpha_of(document):
    (sample,) = document.samples([0])
    return cut_out(document.picture(0), sample.mask, sample.content.cutout_edges)[..., 3]


def refine(document):
    document.refine([(110, 80), (170, 80)], 40)


@pytest.mark.parametrize("remove", REMOVALS.values(), ids=REMOVALS)
@pytest.mark.parametrize("bring", [refine, lambda document: document.set_edges(kind="soft")])
def test_the_later_stroke_has_the_last_word(wired, bring, remove):
    bring(wired)
    assert alpha_of(wired)[LOWER].min() > 200
    remove(wired)
    wired.save()
    found = alpha_of(Document.open(wired.store.image))
    assert found[UPPER].min() > 200
    assert not found[LOWER].any()
    wired.undo()
    assert alpha_of(wired)[LOWER].min() > 200
    wired.redo()
    refine(wired)
    assert alpha_of(wired)[LOWER].min() > 200


def test_what_is_set_exactly_stays_opaque_until_it_is_refined(wired):
    refine(wired)
    wired.draw([(96, 70), (130, 70), (130, 90), (96, 90)], 1, tool="lasso")
    assert alpha_of(wired)[71:89, 97:129].min() == 255
    refine(wired)
    assert alpha_of(wired)[74:86, 110:126].max() < 30


def test_a_blurred_edge_is_sharp_where_it_is_set_exactly(tmp_path):
    document = opened(tmp_path / "a.png", ndimage.gaussian_filter(BLOCK.astype(float), 2.5))
    document.draw([(100, 30), (130, 30), (130, 80), (100, 80)], -1, tool="lasso")
    found = alpha_of(document)
    assert found[60, 97:103].tolist() == pytest.approx([255, 255, 255, 0, 0, 0], abs=20)
    assert found[100, 101] > 30
