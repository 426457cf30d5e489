"""Recognising the annotation formats that are not read, so that a message can name them."""

import re
from contextlib import suppress
from itertools import islice

from .annotations import Source

_BEGINNING = 2**16  # bytes of a file in which its mark is looked for
_MOST_FILES = 50  # that are looked into, for each suffix
_USE_COCO = "export COCO from that program"
_USE_LABELS = "save a label picture for each image"
# Each format's suffix, a pattern that its files hold, its name, and what the user can do.
_FORMATS = (
    (".xml", rb"<annotations[\s>]", "CVAT's XML", "export COCO 1.0 from CVAT"),
    (".xml", rb"<(ASAP_)?Annotations[\s>]", "a slide viewer's XML", _USE_LABELS),
    (".roi", rb"^Iout", "an ImageJ ROI", _USE_LABELS),
    (".zip", rb"\.roi", "an ImageJ ROI set", _USE_LABELS),
    (
        ".json",
        rb'"(original_width|from_name|completed_by|polygonlabels|brushlabels)"',
        "Label Studio's own JSON",
        "export COCO from Label Studio",
    ),
    (".json", rb'"(shape_attributes|_via_\w+)"', "the VGG Image Annotator's JSON", _USE_COCO),
    (".json", rb'"geometryType"', "Supervisely's JSON", _USE_COCO),
    (".json", rb'"(dm_format_version|label_id)"', "Datumaro's own JSON", _USE_COCO),
    (".json", rb'"imgHeight"', "Cityscapes' JSON of polygons", "import its label pictures"),
    (".json", rb'^\s*\[\s*\{[^{]*"image_id"', "a list of COCO results", "it names no images"),
    (".json", rb'"Feature(Collection)?"', "GeoJSON", _USE_LABELS),
    (".geojson", b"", "GeoJSON", _USE_LABELS),
    ("_seg.npy", b"", "Cellpose's own file", "save the masks as PNG or TIFF in Cellpose"),
    (".nii", b"", "a NIfTI volume", "save the labels as a TIFF stack"),
    (".nii.gz", b"", "a NIfTI volume", "save the labels as a TIFF stack"),
    (".nrrd", b"", "an NRRD volume", "save the labels as a TIFF stack"),
    (".tfrecord", b"", "a TFRecord file", _USE_COCO),
    (".zip", rb"^PK", "a zip archive", "unpack it first"),
)


def unread_format(source: Source, *, archives: bool = True) -> str:
    """Return a line that names a file of `source` in a format that is not read, or else ""."""
    for suffix, mark, name, advice in _FORMATS if archives else _FORMATS[:-1]:
        for path in islice(source.files(suffix), _MOST_FILES):
            with suppress(OSError), path.open("rb") as file:
                if re.search(mark, file.read(_BEGINNING)):
                    return f"{path}: it is {name}, which ScribbleCut does not read; {advice}"
    return ""
