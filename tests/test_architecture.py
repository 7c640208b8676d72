"""Imports run one way, and Numba stays in its folder."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import fvac

LAYERS = [
    "errors",
    "arrays",
    "files",
    "observations",
    "jit",
    "draws",
    "markov",
    "models",
    "partitions",
    "policies",
    "copying",
    "engine",
    "particles",
    "empirical",
    "problems",
    "envs",
    "runs",
    "estimation",
    "learning",
    "experiments",
    "paper",
    "report",
    "cli",
    "__main__",
]
ROOT = Path(fvac.__file__).parent
SOURCES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(ROOT.rglob("*.py"))
    if path != ROOT / "__init__.py"
}


def imports(module):
    """All that it imports: inside functions, and for types alone, too."""
    names = set()
    for node in ast.walk(ast.parse(SOURCES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            members = {f"{node.module}.{alias.name}" for alias in node.names}
            names |= {member if member in SOURCES else node.module for member in members}
    return names


def layer(module):
    return LAYERS.index(module.split(".")[1])


@pytest.mark.parametrize("module", SOURCES)
def test_a_folder_imports_only_those_below_it(module):
    assert [name for name in imports(module) & SOURCES.keys() if layer(name) > layer(module)] == []


def test_no_modules_import_each_other_in_a_circle():
    """A method that is loaded by its name counts as imported."""
    graph = {}
    for module, path in SOURCES.items():
        by_name = re.findall(r'"(fvac[\w.]+):\w+"', path.read_text("utf-8"))
        graph[module] = (imports(module) | set(by_name)) & SOURCES.keys() - {module}
    assert len(list(TopologicalSorter(graph).static_order())) == len(SOURCES)


def test_only_the_command_line_imports_the_package_as_users_do():
    assert {name.split(".")[1] for name in SOURCES if "fvac" in imports(name)} == {"cli"}


def test_only_one_folder_imports_numba():
    def uses_numba(module):
        return any(name.split(".")[0] in ("numba", "llvmlite") for name in imports(module))

    assert {module.split(".")[1] for module in SOURCES if uses_numba(module)} == {"jit"}


def test_the_results_types_are_exported():
    maze = fvac.problem("maze-4x5")
    results = {
        fvac.Problem: maze,
        fvac.Solution: fvac.solve(maze),
        fvac.Training: fvac.train(maze, 100),
        fvac.Estimate: fvac.estimate(maze, 1000),
        fvac.Comparison: fvac.compare(maze, ["fvac"], 1, 100),
        fvac.Check: fvac.check(maze),
    }
    assert all(isinstance(result, kind) for kind, result in results.items())
