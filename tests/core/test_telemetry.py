"""No dependency reports usage. The real ONNX Runtime is never started here."""

import os
import subprocess
import sys

import pytest

OPT_OUTS = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_XET_TELEMETRY_ENABLED": "0",
}
STAND_IN = f"""
import os
print(*map(os.environ.get, {list(OPT_OUTS)}), flush=True)
def disable_telemetry_events():
    print("disabled")
"""


@pytest.fixture
def run(tmp_path):
    """Runs a program that has telemetry turned on, and a stand-in for ONNX Runtime."""
    (tmp_path / "onnxruntime.py").write_text(STAND_IN)
    turned_on = {name: str(1 - int(value)) for name, value in OPT_OUTS.items()}
    others = {"DO_NOT_TRACK": "", "DISABLE_TELEMETRY": "", "PYTHONPATH": str(tmp_path)}

    def lines_of(program):
        command, environment = [sys.executable, "-c", program], os.environ | turned_on | others
        return subprocess.check_output(command, env=environment, text=True).splitlines()

    return lines_of


@pytest.mark.parametrize("way_in", ["core", "app.cli", "app.window.main_window"])
def test_telemetry_is_off_before_the_runtime_loads(run, way_in):
    assert run(f"import scribblecut.{way_in}, onnxruntime") == ["1 1 0"]


def test_child_processes_inherit_the_opt_outs(run):
    child = "subprocess.run([sys.executable, '-c', 'import onnxruntime'])"
    assert run(f"import subprocess, sys, scribblecut.core; {child}") == ["1 1 0"]


def test_libraries_that_were_imported_earlier_are_told_directly(run):
    program = (
        "import onnxruntime; from huggingface_hub import constants\n"
        "print(constants.HF_HUB_DISABLE_TELEMETRY)\n"
        "import scribblecut.core\n"
        "print(constants.HF_HUB_DISABLE_TELEMETRY)"
    )
    assert run(program) == ["0 0 1", "False", "disabled", "True"]
