"""Whether an environment's episodes never end, which no number of steps could show."""

import ast
import inspect
import textwrap
from typing import Any

import gymnasium


def never_ends(layer: Any) -> bool:
    """Whether `step` gives False for `terminated` and `truncated`, or a wrapper passes them on."""
    if type(layer).step.__module__.startswith("gymnasium.") and layer is not layer.unwrapped:
        return True
    try:
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(type(layer).step)))))
    except (OSError, TypeError, SyntaxError):
        return False
    wrapper = isinstance(layer, gymnasium.Wrapper)
    results = [node.value for node in nodes if isinstance(node, ast.Return)]
    return all(
        all(_is_false(flag, nodes, wrapper) for flag in result.elts[2:4])
        if isinstance(result, ast.Tuple) and len(result.elts) == 5
        else wrapper and _is_inner_step(result)
        for result in results
    )


def _is_false(flag: ast.expr, nodes: list[ast.AST], wrapper: bool) -> bool:
    if not isinstance(flag, ast.Name):
        return isinstance(flag, ast.Constant) and not flag.value
    harmless: set[ast.AST] = set()
    for node in nodes:
        for target in node.targets if isinstance(node, ast.Assign) else ():
            value = node.value  # type: ignore[attr-defined]
            names, values = getattr(target, "elts", [target]), getattr(value, "elts", [value])
            if wrapper and _is_inner_step(value):
                harmless.update(names[2:4])
            for name, item in zip(names, values, strict=False):
                if isinstance(item, ast.Constant) and not item.value:
                    harmless.add(name)
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == flag.id]
    stores = {node for node in uses if isinstance(node.ctx, ast.Store)}
    return bool(stores) and stores <= harmless


def _is_inner_step(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "step"
