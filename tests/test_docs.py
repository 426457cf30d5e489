"""The manual's Python samples and the docstrings' examples run, and its links lead somewhere."""

import doctest
import re
from importlib import import_module
from pathlib import Path

import pytest
from PIL import Image
from skimage import data

import scribblecut.core

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def samples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.model] * (page.stem == "assist"))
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
