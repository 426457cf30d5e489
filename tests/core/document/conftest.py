import numpy as np
import platformdirs
import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_data_path", lambda *_, **__: tmp_path / "data")
    return tmp_path / "data"


@pytest.fixture
def image(tmp_path):
    path = tmp_path / "photos" / "cat é.png"
    path.parent.mkdir()
    Image.fromarray(np.arange(60 * 80, dtype=np.uint8).reshape(60, 80)).save(path)
    return path
