"""The names of the dataset formats, kept apart so that menus and --help load nothing else."""

FORMATS = {
    "masks": "PNG masks",
    "coco": "COCO JSON",
    "yolo": "YOLO segmentation",
    "voc": "Pascal VOC",
    "csv": "Measurements",
    "tiff": "ImageJ label TIFFs",
    "cutouts": "Cut-outs",
}
TRAINING_FORMATS = ("coco", "yolo", "voc")  # those that can be split for validation
IMPORT_FORMATS = {
    "coco": "COCO annotations",
    "labelme": "labelme files",
    "voc": "Pascal VOC labels",
    "yolo": "YOLO labels",
    "masks": "masks",
}
# The options under which an import may raise `Ambiguous`, each with its line for --help.
IMPORT_QUESTIONS = {
    "format": f"which to read, if PATH holds several: {', '.join(IMPORT_FORMATS)}",
    "match": "name, to match images by name although their folders differ; or path",
    "duplicates": "for an image that is labelled in several ways: first, last, all or skip",
    "settings": "the name of the YAML file or list of names that describes YOLO labels",
    "first-class": "the number of the first name in a list of classes: 0, 1 or background",
    "empty-lines": "whether those in a list of names stand for classes: count or ignore",
    "last-pair": "what ends a YOLO line of six numbers: a corner, or a confidence and a track",
    "white": "the class of white in black and white masks, or __ignore__ for void",
}
