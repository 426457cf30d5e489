"""YOLO segmentation labels, as Ultralytics reads them."""

from typing import Any

from ...masks.outline import polygon
from ...masks.regions import each_label
from .sample import Sample
from .staging import Staging
from .training_image import training_image
from .writer import Writer


class YoloWriter(Writer):
    def write_page(self, out: Staging, sample: Sample, stem: str) -> None:
        suffix, data = training_image(sample)
        lines = []
        for number, box, inside in each_label(sample.instances):
            # Pixel centres, because the reader truncates.
            points = (polygon(inside) + box[:2] + 0.5) / sample.mask.shape
            numbers = " ".join(f"{value:.6f}" for value in points[:, ::-1].ravel().tolist())
            lines.append(f"{sample.category(number).id - 1} {numbers}\n")
        out.write(f"images/train/{stem}{suffix}", data)
        out.write(f"labels/train/{stem}.txt", "".join(lines).encode())

    def finish(self, out: Staging, results: list[Any]) -> None:
        names = [f"  {index}: {_quoted(name)}" for index, name in enumerate(self.class_names())]
        lines = ["train: images/train", "val: images/train", f"nc: {len(names)}", "names:", *names]
        out.write("data.yaml", "\n".join([*lines, ""]).encode())


def _quoted(text: str) -> str:
    """A YAML string, whatever it holds: unquoted, `no` would be false and `1.10` a number."""
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in text)
    return f'"{"".join(escaped)}"'
