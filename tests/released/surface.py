"""The public names, parameters and flags of whichever release is imported, as JSON.

To keep a release's: `python tests/released/surface.py > tests/released/COMMIT.json`.
"""

import inspect
import json
from importlib import import_module
from pkgutil import walk_packages

from typer.main import get_command

PACKAGES = ("evidencedesk", "mlgeo_synth")


def parameters(value):
    """As in a signature: `*` comes before the keyword-only ones, and `=` marks a default."""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        "*" * (p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD, p.VAR_POSITIONAL))
        + p.name
        + "=" * (p.default is not p.empty or p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
        for p in found
        if not p.name.startswith("_")
    ]


def is_ours(value):
    return getattr(value, "__module__", "").startswith(PACKAGES)


def members(cls):
    for base in filter(is_ours, cls.__mro__):
        for name in [*vars(base), *inspect.get_annotations(base)]:
            if not name.startswith(("_", "model_")):
                yield name, getattr(cls, name, None)


def public_modules():
    for package in map(import_module, PACKAGES):
        yield package
        for found in walk_packages(package.__path__, f"{package.__name__}."):
            if "._" not in found.name and ".cli" not in found.name:
                yield import_module(found.name)


def names():
    for module in public_modules():
        for name in getattr(module, "__all__", ()):
            value, path = getattr(module, name), f"{module.__name__}:{name}"
            yield path, parameters(value) if is_ours(value) else []
            if isinstance(value, type):
                for member, item in members(value):
                    yield f"{path}.{member}", parameters(item) if inspect.isroutine(item) else []


def flags(command, path="evidencedesk"):
    given = [flag for p in command.params for flag in (*p.opts, *p.secondary_opts)]
    yield path, [flag for flag in given if flag.startswith("-")]
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{path} {name}")


def surface():
    from evidencedesk.cli import _build_app

    return {"names": dict(names()), "commands": dict(flags(get_command(_build_app())))}


if __name__ == "__main__":
    print(json.dumps(surface(), sort_keys=True).replace('], "', '],\n"'))
