import csv
import os
import shutil
import subprocess

import pytest

import fvac
from fvac.report.page import report_page

NAMES = ["<script>console.error(1)</script>", "=1+1", "$\\oops$"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A run of each kind, on a problem whose names would run if they were not kept as text."""
    root = tmp_path_factory.mktemp("runs")
    moves = [[[0.5, 0.5, 0], [0.5, 0, 0.5], [1, 0, 0]], [[1, 0, 0]] * 3]
    problem = fvac.TabularMDP(moves, [0, 0, 1], NAMES[0], names=NAMES, name=NAMES[0])
    fvac.train(problem, 300, out=root / "train")
    fvac.estimate(problem, 2e4, quantity="distribution", out=root / "estimate")
    methods = [{"method": "fvac", "label": name} for name in NAMES]
    fvac.compare(problem, methods, 2, 100, workers=1, out=root / "compare")
    return root


@pytest.mark.parametrize("kind", ["train", "estimate", "compare"])
def test_the_page_opens_cleanly_and_names_stay_text(folders, kind, tmp_path):
    page = report_page(folders / kind)
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "//" not in "".join(part.partition('">')[2] for part in page.split('src="data:'))
    browser = shutil.which("chromium")
    if browser is None and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    (tmp_path / "report.html").write_text(page, encoding="utf-8")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--enable-logging=stderr",
        "--dump-dom",
    ]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", "report.html"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "CONSOLE" not in done.stderr
    assert done.stdout.count("<img") == page.count("<img") > 0
    assert "To repeat this run" in done.stdout


@pytest.mark.parametrize("name", ["table.csv", "runs.csv", "history.csv"])
def test_a_formula_stays_text_in_a_spreadsheet(folders, name):
    with (folders / "compare" / name).open(encoding="utf-8") as file:
        assert {row["method"] for row in csv.DictReader(file)} == {NAMES[0], "'=1+1", NAMES[2]}


def test_the_recorded_command_repeats_the_run(call_fvac, tmp_path):
    call_fvac("train", "maze-6x8", "--out", "run", "--set", "wind=0.4", "--steps", 900)
    assert call_fvac("report", "run")[0] == 0
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert "<pre>fvac train maze-6x8 --set wind=0.4 --steps 900</pre>" in page
    assert "optimum" in page


def test_results_show_in_a_notebook_and_convert_to_pandas():
    for result in (fvac.train("maze-4x5", 200), fvac.estimate("mm1k", 1e5)):
        assert f"<td>{result.steps:,}</td>" in result._repr_html_()
        assert result.to_pandas()["steps"].iloc[-1] == result.steps
