import numpy as np
import pytest
from PIL import Image

from scribblecut.core.evaluation.cases import read_truth


@pytest.mark.parametrize("palette", [None, [0, 0, 0, *[128, 0, 0] * 254, 224, 224, 192]])
@pytest.mark.parametrize(("inner", "expected"), [(15, (0, 128, 255)), (255, (0, 255, 255))])
def test_void_round_a_class_is_not_scored_but_white_alone_is_the_object(
    tmp_path, palette, inner, expected
):
    rings = np.pad(np.pad(np.full((8, 8), 2), 2, constant_values=1), 4)
    image = Image.fromarray(np.uint8([0, 255, inner])[rings])
    if palette:
        image.putpalette(palette)
    image.save(tmp_path / "truth.png")
    assert np.array_equal(read_truth(tmp_path / "truth.png", rings.shape), np.take(expected, rings))
