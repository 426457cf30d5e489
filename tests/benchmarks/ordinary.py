"""One scene saved in 44 ordinary ways, each through `scribblecut segment`.

uv run python -m tests.benchmarks.ordinary DATA
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from scribblecut.app.cli import main as scribblecut
from scribblecut.core.evaluation.metrics import jaccard
from scribblecut.core.io.listing import list_images

REQUIRED = 0.9


def main(folder):
    truth, scores = np.asarray(Image.open(folder / "truth.png").convert("L")), {}
    with tempfile.TemporaryDirectory() as scratch:
        for image in list_images(folder):
            if image.name not in ("strokes.png", "truth.png"):
                out = Path(scratch) / f"{len(scores)}.png"
                strokes = f"--strokes={folder / 'strokes.png'}"
                failed = scribblecut(["segment", str(image), strokes, f"--output={out}"])
                scores[image.name] = 0 if failed else jaccard(np.asarray(Image.open(out)), truth)
    for name in sorted(scores, key=scores.get)[:5]:
        print(f"{scores[name]:.3f} {name}")
    passed = sum(score >= REQUIRED for score in scores.values())
    print(f"{passed} of {len(scores)} reach {REQUIRED}; mean {np.mean([*scores.values()]):.3f}")
    return passed == len(scores)


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]) / "ordinary"))
