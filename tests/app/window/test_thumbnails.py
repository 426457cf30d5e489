import numpy as np
import pytest
from PIL import Image, ImageOps
from PySide6.QtCore import QObject

from scribblecut.app.window.panels.thumbnails import Thumbnails, small_picture
from scribblecut.core.project.runner import Runner

CORNERS = np.uint8([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("tag", ["exif", "xmp"])
def test_a_thumbnail_is_upright(qtbot, tmp_path, tag, orientation):
    image, path = Image.fromarray(CORNERS).resize((256, 128), 0), tmp_path / "a.jpg"
    image.getexif()[0x0112] = orientation
    tags = {
        "exif": image.getexif().tobytes(),
        "xmp": f'<rdf:Description tiff:Orientation="{orientation}"/>'.encode(),
    }
    image.save(path, **{tag: tags[tag]})
    parent, runner = QObject(), Runner()
    thumbnails = Thumbnails(
        parent, lambda path: lambda: small_picture(path), lambda: [path], runner
    )
    with qtbot.waitSignal(thumbnails.arrived):
        thumbnails.get(path)
        runner.wait()
    runner.close()
    small, wanted = thumbnails.get(path), ImageOps.exif_transpose(image)
    assert small.width() / small.height() == wanted.width / wanted.height
    assert small.pixelColor(4, 4).getRgb()[:3] == pytest.approx(wanted.getpixel((4, 4)), abs=9)
