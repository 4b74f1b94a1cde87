"""The user's own code: which files are theirs, and a function's source without its layout."""

import ast
import dis
import linecache
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType
from typing import Any

_ANNOTATIONS = ("annotation", "returns", "type_comment")


def is_library_file(filename: str) -> bool:
    """The kit counts as a library however it is installed."""
    installed = "site-packages" in filename or "dist-packages" in filename
    return installed or filename.startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    home = Path(__file__).parents[3]
    kit = (str(home / package / "_")[:-1] for package in ("evidencedesk", "mlgeo_synth"))
    return sysconfig.get_path("stdlib"), "<frozen", *kit


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def names_used(code: CodeType) -> tuple[set[str], set[str]]:
    """The global variables that the code reads, and the modules that it imports as it runs."""
    steps = [step for inner in nested(code) for step in dis.get_instructions(inner)]
    variables = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return variables, {step.argval for step in steps if step.opname == "IMPORT_NAME"}


def source_of(code: CodeType) -> Any:
    """The function's syntax tree as lists, the same on every Python; None without its source.

    Its name, comments, layout, docstrings and annotations are left out.
    """
    linecache.checkcache(code.co_filename)
    found = _functions("".join(linecache.getlines(code.co_filename))).get(
        (code.co_name, code.co_firstlineno), []
    )
    if len(found) > 1:  # Several lambdas on one line: take the innermost that holds the code.
        spots = [(line, col) for line, _, col, end in code.co_positions() if line and col and end]
        found = [node for node in found if all(_holds(node.body, spot) for spot in spots)][-1:]
    return [_outline(found[0].args), _outline(found[0].body)] if found else None


def compiled(code: CodeType) -> Any:
    """What really runs, which a file that was edited after its import does not show."""
    return [
        [inner.co_code.hex(), inner.co_names, inner.co_varnames, _constants(inner.co_consts)]
        for inner in nested(code)
    ]


def _constants(value: Any) -> Any:
    if isinstance(value, tuple | frozenset):
        parts = [str(_constants(item)) for item in value if not isinstance(item, CodeType)]
        return sorted(parts) if isinstance(value, frozenset) else parts
    return repr(value)


def imported_sources(module: str, seen: set[str]) -> Iterator[tuple[str, Any]]:
    """The source of a user's module, and of those that it imports, without running any."""
    top = module.partition(".")[0]
    spec = PathFinder.find_spec(top) if top and top not in seen else None
    seen.add(top)
    if spec is None or is_library_file(spec.origin or ""):
        return
    folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    for file in files if folders else [Path(spec.origin or "")]:
        with suppress(OSError, SyntaxError, ValueError):
            tree = ast.parse(file.read_bytes())
            yield file.name, _outline(tree.body)
            for node in ast.walk(tree):
                if isinstance(node, ast.Import):
                    for alias in node.names:
                        yield from imported_sources(alias.name, seen)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield from imported_sources(node.module or "", seen)


@lru_cache(maxsize=64)
def _functions(source: str) -> dict[tuple[str, int], list[Any]]:
    found: dict[tuple[str, int], list[Any]] = {}
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Lambda):
                found.setdefault(("<lambda>", node.lineno), []).append(node)
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                first_line = min([node.lineno, *(line.lineno for line in node.decorator_list)])
                found.setdefault((node.name, first_line), []).append(node)
    return found


def _holds(node: Any, spot: tuple[int, int]) -> bool:
    return bool((node.lineno, node.col_offset) <= spot <= (node.end_lineno, node.end_col_offset))


def _outline(node: Any) -> Any:
    if isinstance(node, list):
        return [_outline(item) for item in node if not _says_nothing(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # Python 3.12 leaves empty text in a format.
        return [_outline(part) for part in node.values if getattr(part, "value", None) != ""]
    if not isinstance(node, ast.AST):
        return node
    # Fields that a newer Python adds are empty in code that an older one can run.
    parts = [(k, v) for k, v in ast.iter_fields(node) if v and k not in (*_ANNOTATIONS, "ctx")]
    return [type(node).__name__, *([name, _outline(part)] for name, part in parts)]


def _says_nothing(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
