"""The manual's Python samples and the docstrings' examples run, and what it names exists."""

import ast
import doctest
import inspect
import json
import re
from importlib import import_module
from pathlib import Path

import pytest
from PIL import Image
from skimage import data

import scribblecut.core
from scribblecut.app.cli import main
from scribblecut.app.window.commands import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SUBCOMMANDS = "segment", "apply", "propagate", "import", "export", "evaluate", "cluster"
USER_PAGES = [
    page
    for page in (ROOT / "docs").glob("*.md")
    if page.stem not in ("architecture", "benchmarks", "model-card", "saved-format")
]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def user_text():
    return "\n".join(page.read_text("utf-8") for page in USER_PAGES)


def samples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=name_of(page), marks=[pytest.mark.model] * (page.stem == "assist"))
        for page in PAGES
        if samples(page)
    ],
)
def test_python_samples_run_and_give_a_result(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    Image.fromarray(data.coffee()).save("photos/cat.jpg")
    document = scribblecut.core.Document.open("photos/cat.jpg")
    document.draw([(300, 140)], radius=9, tool="exact")
    document.save()
    names = {}
    exec("\n".join(samples(page)), names)
    assert names.get("mask", names.get("found")).any()


@pytest.mark.parametrize("name", ["segment", "egbis", "cluster"])
def test_docstring_examples_hold(name):
    results = doctest.testmod(import_module(getattr(scribblecut.core, name).__module__))
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_pages_that_the_source_names_exist():
    files = (
        file for top in ("app", "core", "tests", "training") for file in ROOT.glob(f"{top}/**/*.py")
    )
    named = {n for file in files for n in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8"))}
    assert named
    assert not [name for name in named if not (ROOT / name).exists()]


def test_the_manual_has_the_options_of_the_command_line_and_no_others(capsys):
    for command in SUBCOMMANDS:
        with pytest.raises(SystemExit):
            main([command, "--help"])
    real = set(re.findall(r"--[a-z][a-z-]*[a-z]\b(?!-)|--k\b", capsys.readouterr().out))
    written = set(re.findall(r"--[a-z][a-z-]*", user_text()))
    assert real - written == {"--output"}  # the manual spells it -o
    assert written - real == {"--version", "--data-path"}  # the second is torchvision's


def test_the_keys_in_the_manual_are_bound():
    bound = {keys for command in COMMANDS.values() for keys in command.keys}
    written = set(re.findall(r"(?:Ctrl\+|Shift\+)+(?:[A-Z][a-z]*|\d)\b", user_text()))
    assert written - bound == {"Ctrl+A", "Ctrl+C", "Ctrl+V"}  # Qt's standard keys


def test_the_documents_calls_have_the_parameters_and_defaults_that_the_manual_gives():
    text = (ROOT / "docs/api.md").read_text("utf-8").partition("| Call | Does |")[2]
    calls = re.findall(r"`(?:Document\.)?(\w+)\((.*?)\)`", text)
    assert calls
    for name, written in calls:
        parameters = inspect.signature(getattr(scribblecut.core.Document, name)).parameters
        for parameter, default in re.findall(r"(\w+)=([^,]+)", written):
            assert parameters[parameter].default == ast.literal_eval(default), (name, parameter)


def test_the_saved_format_names_every_field_of_its_sample():
    def fields(value):
        if isinstance(value, dict):
            return {key for key in value if not key.isdigit()} | fields(list(value.values()))
        return set().union(*map(fields, value)) if isinstance(value, list) else set()

    sample = json.loads((ROOT / "tests/core/document/version-4.scribble.json").read_bytes())
    text = (ROOT / "docs/saved-format.md").read_text("utf-8")
    assert fields(sample) <= set(re.findall(r'[`"](\w+)[`"]', text))
