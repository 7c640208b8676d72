"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:`(\w[\w.-]*\.\w+)`[^`\n]*:\n\n)?^```([\w ]*)\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_examples_run(page, call_fvac, tmp_path, monkeypatch):
    """A page's blocks run in order. One that a file's name introduces is saved under it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    namespace = {"__name__": "manual"}
    for name, language, text in BLOCK.findall(page.read_text("utf-8")):
        if name and "/" not in name:
            Path(name).write_text(text, "utf-8")
        if language == "python":
            exec(compile(text, str(page), "exec"), namespace)
        for line in text.splitlines() if language == "sh" else ():
            if line.startswith("fvac "):
                assert call_fvac(*shlex.split(line, comments=True)[1:])[0] == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
