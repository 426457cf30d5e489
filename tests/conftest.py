import os

import platformdirs
import pytest

import scribblecut.core  # noqa: F401 - turns telemetry off before any test imports ONNX Runtime

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_data_path", lambda *_, **__: tmp_path / "data")
    return tmp_path / "data"
