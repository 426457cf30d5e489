"""YOLO segmentation labels, as Ultralytics reads them."""

from ...masks.outline import polygon
from .sample import Sample
from .split import TRAIN, VAL
from .staging import Staging
from .training_image import training_image
from .writer import TrainingWriter


class YoloWriter(TrainingWriter):
    def write_page(self, out: Staging, sample: Sample, stem: str) -> tuple[str, str, str]:
        suffix, data = training_image(sample)
        lines = []
        for number, mask in sample.whole_instances.items():
            # Pixel centres, because the reader truncates.
            points = (polygon(mask.crop(mask.box, dtype=bool)) + mask.box[:2] + 0.5) / mask.shape
            numbers = " ".join(f"{value:.6f}" for value in points[:, ::-1].ravel().tolist())
            lines.append(f"{self.positions[sample.category(number).id]} {numbers}\n")
        out.write(f"images/{stem}{suffix}", data)
        out.write(f"labels/{stem}.txt", "".join(lines).encode())
        return self.names.in_folder(sample.image), stem, suffix

    def finish(self, out: Staging, results: list[tuple[str, str, str]]) -> None:
        sides = self.split.sides(source for source, _, _ in results)
        for source, stem, suffix in results:
            for folder, name in (("images", stem + suffix), ("labels", f"{stem}.txt")):
                out.rename(f"{folder}/{name}", f"{folder}/{sides[source]}/{name}")
        lines = [
            f"train: images/{TRAIN}",
            f"val: images/{VAL if VAL in sides.values() else TRAIN}",
            f"nc: {len(self.categories)}",
            "names:",
            *(f"  {n}: {_quoted(category.name)}" for n, category in enumerate(self.categories)),
        ]
        out.write("data.yaml", "\n".join([*lines, ""]).encode())


def _quoted(text: str) -> str:
    """A YAML string, whatever it holds: unquoted, `no` would be false and `1.10` a number."""
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in text)
    return f'"{"".join(escaped)}"'
