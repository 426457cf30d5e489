import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from skimage.measure import label, regionprops

from scribblecut.core.image.picture import Picture
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.measure.table import table_rows
from tests.samples import overruling, sample_of

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(0, 60000, (90, 120, 2), np.uint16)
REGIONS = label(ndimage.gaussian_filter(RANDOM.normal(size=(90, 120)), 1.2) > 0.15)
REGIONS[np.isin(REGIONS, (3, 40))] = 3  # one region in two parts


@pytest.fixture
def sample(tmp_path):
    planes = np.moveaxis(PIXELS, 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, imagej=True, metadata={"axes": "CYX"})
    scale = overruling(PixelSize(0.2, 0.5, "mm"))
    return sample_of(tmp_path / "a.tif", REGIONS, class_of=lambda n: 1 + n % 2, calibration=scale)


def test_the_columns_are_those_of_regionprops(sample):
    references = regionprops(REGIONS, PIXELS, spacing=(0.5, 0.2))
    inner = set(range(REGIONS.max() + 1)) - {*REGIONS[[0, -1]].flat, *REGIONS[:, [0, -1]].flat}
    for row, found in zip(table_rows([sample]), references, strict=True):
        values = PIXELS[found.label == REGIONS]
        wanted = {
            "region": found.label,
            "area": found.area,
            "centroid_y": found.centroid[0],
            "centroid_x": found.centroid[1],
            "equivalent_diameter": found.equivalent_diameter_area,
            "feret_diameter": found.feret_diameter_max,
            "major_axis": found.axis_major_length,
            "minor_axis": found.axis_minor_length,
            "solidity": found.solidity,
            "touches_border": int(found.label not in inner),
            "min_channel_2": found.intensity_min[1],
            "max_channel_1": found.intensity_max[0],
            "std_channel_2": found.intensity_std[1],
            "sum_channel_1": values[:, 0].sum(),
            "sum_intensity": values.sum(),
            "std_intensity": values.std(),
        }
        assert {name: row[name] for name in wanted} == pytest.approx(wanted, rel=1e-8, abs=1e-6)


def test_each_class_has_its_count_and_share(sample):
    debris = REGIONS[REGIONS % 2 == 1]
    for row in table_rows([sample]):
        if row["region"] % 2:
            assert (row["class"], row["class_count"]) == ("debris", len(set(debris)))
            assert row["class_share"] == pytest.approx(debris.size / REGIONS.size)
        else:
            assert row["class"] == "cell"


def test_a_disc_is_round_and_a_square_less_so_in_pixels_from_memory(sample):
    rows, columns = np.indices(REGIONS.shape)
    mask = (np.hypot(rows - 40, columns - 30) < 25) + 2 * ((columns > 69) & (rows < 50))
    plain = sample_of(sample.image, mask)
    disc, square = table_rows([plain], Picture.of(np.full(mask.shape, 7)))
    assert (disc["circularity"], square["circularity"]) == pytest.approx((1, np.pi / 4), rel=0.05)
    assert disc["mean_intensity"] == 7


def test_an_object_is_measured_whole_where_another_lies_over_it(tmp_path):
    Image.new("L", (40, 30), 7).save(tmp_path / "a.png")
    plate, cake = np.zeros((2, 30, 40), bool)
    plate[5:25, 5:35], cake[10:20, 25:38] = True, True
    masks = {1: plate, 2: cake}

    def rows(masks):
        return table_rows([sample_of(tmp_path / "a.png", masks)])

    together, (alone,) = rows(masks), rows({1: masks[1]})
    assert [row["pixels"] for row in together] == [600, 130]
    assert together[0]["class_share"] == (plate | cake).mean()
    assert together[0] | {"class_count": 1, "class_share": 0.5} == alone
