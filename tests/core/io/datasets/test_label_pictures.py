"""Importing masks and VOC: which class a value has, and which id a label keeps."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from scribblecut.app.cli import main
from scribblecut.core import Document, InputError
from scribblecut.core.errors import Ambiguous
from scribblecut.core.io.images.masks import read_mask
from scribblecut.core.io.images.reader import read_header
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.importing import Import

# Place 1 has 100 pixels, place 2 has 60, and place 3 has 30. Place 0 has the other 1,010.
PLACES = np.zeros((30, 40), np.uint8)
PLACES[2:12, 2:12], PLACES[2:12, 14:20], PLACES[2:12, 22:25] = 1, 2, 3
BLACK, WHITE, RED, GREEN, BLUE = (0, 0, 0), (255,) * 3, (255, 0, 0), (0, 255, 0), (0, 0, 255)
CLASS_FOLDERS = pytest.mark.parametrize("folder", ["masks", "SegmentationClass"])


def painted(*values, dtype=np.uint8):
    """The places with these values. Those that are not given have the first."""
    return np.array([*values, *values[:1] * 3], dtype)[PLACES]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, "utf-8")
    else:
        (content if isinstance(content, Image.Image) else Image.fromarray(content)).save(path)


def dataset(root, *masks, folder="masks", names=None, file="classes.txt"):
    for number, mask in enumerate(masks):
        save(root / f"images/{number}.jpg", np.full(PLACES.shape, number, np.uint8))
        save(root / folder / f"{number}.png", mask)
    if names is not None:
        save(root / file, names)


def run(root, answers=None):
    assert Import(Folder(root), None, answers).run().skipped == []


def classes(root, number=0):
    """The class of each object of an image, by its area."""
    rows = Document.open(root / f"images/{number}.jpg").measure()
    return {row["pixels"]: row["class"] for row in rows}


def ids(root, number):
    """The id at each of the three places of an image."""
    return Document.open(root / f"images/{number}.jpg").mask()[5, [5, 15, 23]].tolist()


@CLASS_FOLDERS
@pytest.mark.parametrize(
    "names",
    [
        *(f"{first}\nroad\ncar" for first in ("void", "__ignore__", "_background_", "BG", "None")),
        "road\ncar",
        "__ignore__\n_background_\nroad\ncar",
        "\ufeff# my classes\r\n\r\nBackground \r\nroad\r\ncar\r\nbus\r\n",
        "class\nroad\ncar",
        "road, car",
        "background:0,0,0\nroad: 1, 2, 3\ncar:4,5,6::",
        "0 background\n1 road\n2 car",
        "2: car\n1: road\n5: bus",
        "# label:color_rgb:parts:actions\nbackground:::\nroad:::\ncar:::",
        "road:::\nbackground:::\ncar::wheel,door:",
    ],
)
def test_a_list_of_names_shifts_no_class(tmp_path, folder, names):
    dataset(tmp_path, painted(0, 1), painted(0, 1, 2), folder=folder, names=names)
    run(tmp_path)
    assert (classes(tmp_path), classes(tmp_path, 1)) == ({100: "road"}, {100: "road", 60: "car"})


@CLASS_FOLDERS
@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("Background:255,0,0::\nbackground:0,0,0::\ncar:0,255,0::", (BLACK, RED, GREEN)),
        ("Background:255,0,0::\ncar:0,255,0::", (BLACK, RED, GREEN)),
        ("Background:::\nbackground:::\ncar:::", (BLACK, (128, 0, 0), (0, 128, 0))),
        ("background\nBackground\ncar", (0, 1, 2)),
        ("car\nBackground", (0, 2, 1)),
    ],
)
def test_a_label_of_the_users_own_may_be_called_background(tmp_path, folder, names, values):
    dataset(tmp_path, painted(*values), folder=folder, names=names, file="labelmap.txt")
    run(tmp_path)
    assert classes(tmp_path) == {100: "Background", 60: "car"}


@CLASS_FOLDERS
@pytest.mark.parametrize(
    ("names", "first", "wanted"),
    [
        ("sky\nroad\ncar", "0", {1040: "sky", 100: "road", 60: "car"}),
        ("road\ncar\nbus", "1", {100: "road", 60: "car"}),
        ("Hintergrund\nroad\ncar", "background", {100: "road", 60: "car"}),
        ("Background\ncar", "1", {100: "Background", 60: "car"}),
        ("sky\nbackground\ncar", "0", {1040: "sky", 60: "car"}),
    ],
)
def test_a_list_that_fits_two_ways_is_asked_about(tmp_path, capsys, folder, names, first, wanted):
    dataset(tmp_path, painted(0, 1, 2), folder=folder, names=names)
    assert main(["import", str(tmp_path)]) != 0
    assert "--first-class 1" in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.json"))
    assert main(["import", str(tmp_path), "--first-class", first]) == 0
    assert classes(tmp_path) == wanted


@pytest.mark.parametrize(("answer", "wanted"), [("count", "car"), ("ignore", "bus")])
def test_an_empty_line_in_a_list_is_asked_about(tmp_path, answer, wanted):
    dataset(tmp_path, painted(0, 1, 3), names="background\nroad\n\ncar\nbus")
    with pytest.raises(Ambiguous, match="empty lines"):
        run(tmp_path)
    run(tmp_path, {"empty-lines": answer})
    assert classes(tmp_path) == {100: "road", 60: wanted}


def test_a_damaged_line_of_a_labelmap_is_named(tmp_path):
    dataset(tmp_path, painted(0, 1), names="road:1;2;3::\ncar:4,5,6::", file="labelmap.txt")
    with pytest.raises(InputError, match="the line `road:1;2;3::` is not"):
        run(tmp_path)


def test_a_list_that_names_no_value_is_refused_until_it_states_them(tmp_path):
    dataset(tmp_path, painted(0, 128, 255), names="background\nroad\ncar")
    with pytest.raises(InputError, match="as in `128 road`"):
        run(tmp_path)
    save(tmp_path / "classes.txt", "128 road\n255 car")
    run(tmp_path)
    assert classes(tmp_path) == {100: "road", 60: "car"}


@CLASS_FOLDERS
@pytest.mark.parametrize(
    "mask",
    [
        painted(0, 255),
        painted(BLACK, WHITE),
        painted(0, 65535, dtype=np.uint16),
        painted(0, 1, dtype=bool),
        Image.fromarray(painted(0, 255)).convert("P"),
        Image.fromarray(painted(WHITE, BLACK)).point(lambda v: 255 - v).quantize(2),
    ],
)
@pytest.mark.parametrize("names", ["background\nroad", "road", None])
def test_white_is_the_only_class_and_not_void(tmp_path, folder, mask, names):
    dataset(tmp_path, mask, painted(0), folder=folder, names=names)
    run(tmp_path)
    assert list(classes(tmp_path).items()) in (
        [[(100, "road")]] if names else [[(100, "object")], [(100, "class 1")]]  # a palette's 1
    )


@CLASS_FOLDERS
def test_white_is_asked_about_among_several_classes(tmp_path, folder):
    dataset(tmp_path, painted(0, 255), folder=folder, names="background\nroad\ncar")
    with pytest.raises(Ambiguous) as asked:
        run(tmp_path)
    assert [*asked.value.choices] == ["road", "car", "__ignore__"]
    run(tmp_path, {"white": "car"})
    assert classes(tmp_path) == {100: "car"}


@CLASS_FOLDERS
def test_255_is_void_throughout_if_some_mask_has_it_beside_a_class(tmp_path, folder):
    dataset(tmp_path, painted(0, 255), painted(0, 1, 255), folder=folder, names="road")
    run(tmp_path)
    (only,) = Document.open(image := tmp_path / "images/0.jpg").work.objects
    assert Folder(tmp_path).store(image).classes[only.class_id].name == "__ignore__"


@pytest.mark.parametrize("colours", [((9, 99, 7), (250, 3, 80)), ((128, 128, 128), (64, 0, 0))])
def test_voc_instances_may_have_any_colours(tmp_path, colours):
    names = "background:::\n" + "".join(f"c{n}:::\n" for n in range(1, 9))
    grey = painted(BLACK, (128, 128, 128), (128, 128, 128))  # VOC's colour for 7
    dataset(tmp_path, grey, folder="SegmentationClass", names=names, file="labelmap.txt")
    save(tmp_path / "SegmentationObject/0.png", painted(BLACK, *colours, (224, 224, 192)))
    run(tmp_path)
    assert classes(tmp_path) == {100: "c7", 60: "c7"}


def shortened(pixels):
    return Image.fromarray(pixels).quantize()


@pytest.mark.parametrize("stored", [np.asarray, shortened])
@pytest.mark.parametrize(
    ("ground", "one", "other"),
    [(BLACK, RED, GREEN), (BLACK, WHITE, BLUE), (WHITE, RED, BLUE), (0, 128, 255), (0, 200, 100)],
)
def test_a_colour_has_one_id_throughout_a_folder_or_a_series(tmp_path, ground, one, other, stored):
    masks = [
        (ground, one),
        (ground, ground, other),
        (ground, one, other),
        (one, one, other, ground),
    ]
    stored = stored if isinstance(ground, tuple) else np.asarray
    dataset(tmp_path, *(stored(painted(*mask)) for mask in masks))
    run(tmp_path)
    first, second, _ = ids(tmp_path, 2)
    assert len({0, first, second}) == 3
    wanted = [[first, 0, 0], [0, second, 0], [first, second, 0], [first, second, 0]]
    assert [ids(tmp_path, number) for number in range(4)] == wanted


def test_a_single_mask_of_a_numbered_series_has_the_series_ids(tmp_path):
    dataset(tmp_path, painted(BLACK, RED), painted(BLACK, BLACK, GREEN))
    for number, wanted in enumerate([{2: 100}, {1: 60}]):
        header = read_header(tmp_path / f"images/{number}.jpg")
        assert read_mask(tmp_path / f"masks/{number}.png", header).labels.areas == wanted


def test_labels_that_the_survey_missed_keep_one_id_too(tmp_path, monkeypatch):
    monkeypatch.setattr("scribblecut.core.io.images.mask_files._MOST_SURVEYED", 1)
    dataset(tmp_path, painted(BLACK, RED), painted(BLACK, BLUE), painted(BLACK, RED, GREEN, BLUE))
    run(tmp_path)
    assert [ids(tmp_path, n) for n in range(3)] == [[1, 0, 0], [2, 0, 0], [1, 3, 2]]


def test_a_folder_with_more_labels_than_ids_is_numbered_file_by_file(tmp_path, monkeypatch):
    monkeypatch.setattr("scribblecut.core.io.images.mask_ids.MAX_LABEL", 3)
    dataset(tmp_path, painted(0, 5, 6), painted(0, 7, 8))
    run(tmp_path)
    assert ids(tmp_path, 0) == ids(tmp_path, 1) == [1, 2, 0]


def imported_stack(root, labels, pages, **options):
    """Each page's mask after a folder's import, which must equal that of a single mask's."""
    image, axes = root / "a.tif", "TZYX"[-2 - len(pages) :]
    pixels = np.zeros((*pages, *PLACES.shape), np.uint8)
    tifffile.imwrite(image, pixels, imagej=True, metadata={"axes": axes})
    tifffile.imwrite(root / "a_cp_masks.tif", labels, **options)
    run(root)
    masks = [Document.open(image).mask(page) for page in range(np.prod(pages))]
    for page, mask in enumerate(masks):
        single = read_mask(root / "a_cp_masks.tif", read_header(image, page))
        assert np.array_equal(single.labels.dense(), mask)
    return np.reshape(masks, pixels.shape)


@pytest.mark.parametrize(
    ("dtype", "one", "other", "wanted"),
    [
        ("u1", 255, 1, (255, 1)),
        ("u2", 40000, 1, (2, 1)),
        ("u2", 65535, 40000, (2, 1)),
        ("u4", 70001, 70002, (1, 2)),
        ("u8", 2**40, 2**32 + 5, (2, 1)),
        ("f4", 70001, 2, (1, 2)),
    ],
)
def test_a_cell_keeps_one_id_through_a_stack(tmp_path, dtype, one, other, wanted):
    def stack(a, b, dtype):
        return np.stack(
            [painted(*v, dtype=dtype) for v in [(0, a), (0, a, b), (0, 0, b), [0], [0]]]
        )

    found = imported_stack(tmp_path, stack(one, other, dtype), (5,))
    assert np.array_equal(found, stack(*wanted, int))


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("pages", [(3,), (4,), (2, 3)])
@pytest.mark.parametrize(
    "options", [{"photometric": "rgb", "planarconfig": "separate"}, {"imagej": True}]
)
def test_slices_that_are_stored_as_channels_go_to_their_pages(tmp_path, dtype, pages, options):
    labels = np.stack([np.roll(painted(0, 1, n + 2), n, 0) for n in range(np.prod(pages))])
    labels = labels.reshape(*pages, *PLACES.shape)
    assert np.array_equal(imported_stack(tmp_path, labels.astype(dtype), pages, **options), labels)


@pytest.mark.parametrize("slices", [3, 4])
def test_slices_are_never_flattened_onto_one_page(tmp_path, slices):
    save(tmp_path / "a.png", PLACES)
    labels = np.stack([PLACES * n for n in range(slices)])
    tifffile.imwrite(tmp_path / "a_mask.tif", labels, photometric="rgb", planarconfig="separate")
    with pytest.raises(InputError, match=f"its {slices} channels are neither colours nor"):
        read_mask(tmp_path / "a_mask.tif", read_header(tmp_path / "a.png"))


def test_the_files_that_macos_leaves_are_no_masks(tmp_path):
    dataset(tmp_path, painted(0, 1), names="road")
    for name in ("masks/._0.png", "images/._0.jpg", "._classes.txt", "masks/._objects.csv"):
        (tmp_path / name).write_bytes(b"\0\5\x16\7\xff")
    run(tmp_path)
    assert classes(tmp_path) == {100: "road"}
