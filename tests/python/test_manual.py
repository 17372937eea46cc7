"""Runs the manual's Python examples and its tutorial. tests/manual_test.cpp has the C++ fragments."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, run_python

import warptune as wt

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
AROUND_README = """
import torch, warptune
M, N, K = 40, 50, 60
device = "cuda" if torch.cuda.is_available() else "cpu"
a, b = (torch.ones(shape, device=device) for shape in [(M, K), (K, N)])
{}
assert (c == K).all()
"""


def blocks_of(page):
    """The file name that the text before it gives, if any, with each block's language and code."""
    return re.findall(
        r"(?:as `([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in page.read_text() and page != TUTORIAL],
    ids=lambda page: page.stem,
)
def test_a_pages_python_runs(page, tmp_path):
    code = "\n".join(code for _, language, code in blocks_of(page) if language == "python")
    if "torch" in code:
        pytest.importorskip("torch")
    shutil.copy(ROOT / "examples/matmul.cu", tmp_path)
    (tmp_path / "page.py").write_text(AROUND_README.format(code) if page.stem == "README" else code)
    assert run_python("import page; print('done')", cwd=tmp_path).endswith("done\n")


def test_the_tutorial_works_as_written(tmp_path):
    folders = [Path(sys.executable).parent, wt.prefix() / "bin", os.environ["PATH"]]
    environment = os.environ | {"PATH": ":".join(map(str, folders)), "CMAKE_PREFIX_PATH": str(wt.prefix())}
    for name, language, code in blocks_of(TUTORIAL):
        if name:
            (tmp_path / name).write_text(code)
            continue
        assert language == "sh"
        strict = code.replace(" && ", "\n")
        done = subprocess.run(
            ["bash", "-ec", strict], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith("1 call had no winner of its own\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"(?s)```.*?```", "", page.read_text())
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
