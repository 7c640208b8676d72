import ast
from pathlib import Path

import pytest

import fvac

ORDER = [
    "errors",
    "arrays",
    "jit",
    "files",
    "exact",
    "simulators",
    "policies",
    "problems",
    "particles",
    "checking",
    "envs",
    "runs",
    "estimation",
    "learning",
    "experiments",
    "report",
    "cli",
    "__main__",
]
ROOT = Path(fvac.__file__).parent
SOURCES = sorted(set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"})


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))
def test_imports_run_one_way(path):
    layer = path.relative_to(ROOT).parts[0].removesuffix(".py")
    forbidden = set(ORDER[ORDER.index(layer) + 1 :])
    if layer == "particles":
        forbidden.add("problems")
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        assert not {name.split(".")[1] for name in names if name.startswith("fvac.")} & forbidden
