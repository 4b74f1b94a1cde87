"""Builds docs/reference.md from the docstrings: `python tests/docs/reference.py`.

A constant's docstring is the string on the line after its assignment.
"""

import ast
import inspect
import sys
from functools import cache, cached_property
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from pkgutil import walk_packages

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
PACKAGES = ("evidencedesk", "mlgeo_synth")
INTRODUCTION = """# Reference

Every public name, with the first line of its docstring. For the rest, use `help(name)`, or `name?`
in Jupyter. For the commands, use `evidencedesk --help`. Parameters after `*` are keyword-only.

<!-- Built from the docstrings by `python tests/docs/reference.py`. Edit them, not this page. -->
"""


def public_modules():
    for package in map(import_module, PACKAGES):
        found = (one.name for one in walk_packages(package.__path__, f"{package.__name__}."))
        names = [name for name in found if "._" not in name and ".cli" not in name]
        for module in [package, *map(import_module, names)]:
            if getattr(module, "__all__", None):
                yield module


def is_ours(value):
    is_code = inspect.isclass(value) or inspect.isroutine(value)
    return is_code and (value.__module__ or "").startswith(PACKAGES)


@cache
def constant_docstrings(module):
    body = ast.parse(Path(module.__file__).read_text(encoding="utf-8")).body
    return {
        name.id: after.value.value
        for statement, after in pairwise(body)
        if isinstance(statement, ast.Assign | ast.AnnAssign)
        and isinstance(after, ast.Expr)
        and isinstance(after.value, ast.Constant)
        for name in ast.walk(statement)
        if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)
    }


def docstring(module, name):
    value = getattr(module, name)
    if is_ours(value):
        generated = (value.__doc__ or "").startswith(f"{value.__name__}(")  # By a dataclass.
        return None if generated else value.__doc__
    ours = [one for path, one in sys.modules.items() if path.startswith(PACKAGES)]
    homes = [one for one in [module, *ours] if vars(one).get(name) is value]
    return next(filter(None, (constant_docstrings(home).get(name) for home in homes)), None)


def members(cls):
    """The public methods and properties, inherited ones too."""
    kinds = property, cached_property, classmethod, staticmethod, type(members)
    for base in filter(is_ours, cls.__mro__):
        for name, member in vars(base).items():
            if isinstance(member, kinds) and not name.startswith(("_", "model_")):
                yield name


def shown_default(parameter):
    default = parameter.default
    simple = isinstance(default, int | float | str | tuple | None) and len(repr(default)) < 20
    return default if simple or default is parameter.empty else ...


def signature(value):
    """Without types, whose text differs between versions of Python."""
    if not is_ours(value) or (inspect.isclass(value) and issubclass(value, BaseException)):
        return ""
    if getattr(value, "_is_protocol", False) or not callable(value):
        return ""
    found = inspect.signature(value).parameters.values()
    named = [
        one.replace(annotation=one.empty, default=shown_default(one))
        for one in found
        if one.name != "self" and not one.name.startswith("_")
    ]
    return str(inspect.Signature(named)).replace("=Ellipsis", "=...")


def entries(module):
    """The name, signature and docstring of each public name, and of a class's members."""
    for name in sorted(module.__all__, key=str.casefold):
        value = getattr(module, name)
        yield name, signature(value), docstring(module, name)
        if inspect.isclass(value) and is_ours(value):
            for member in sorted(set(members(value))):
                item = getattr(value, member)
                yield f"{name}.{member}", signature(item), inspect.getdoc(item)


def first_line(text):
    return inspect.cleandoc(text or "").partition("\n")[0]


def page():
    lines, homes = [INTRODUCTION], {}
    for module in sorted(public_modules(), key=lambda one: one.__name__):
        rows, also = [], []
        for name, parameters, text in entries(module):
            owner = name.partition(".")[0]
            value = getattr(module, owner)
            key = (owner, id(value)) if is_ours(value) else (owner, module)
            if homes.setdefault(key, module) is module:
                said = first_line(text).replace("|", "\\|")
                rows.append(f"| `{name}{parameters}` | {said} |")
            elif name == owner:
                also.append(f"`{name}`")
        lines += [f"## {module.__name__}", "", first_line(module.__doc__), ""]
        lines += ["| Name | What it is |", "|---|---|", *rows, ""] if rows else []
        lines += [f"Also here, and described above: {', '.join(also)}.", ""] if also else []
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_bytes(page().encode())
