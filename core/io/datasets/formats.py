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
}
