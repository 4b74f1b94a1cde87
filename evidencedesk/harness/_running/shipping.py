"""Pack an agent so that another process can run it."""

import sys
import sysconfig
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from evidencedesk.harness._record.reply import describe_error


def pack(value: Any, what: str) -> bytes:
    """Code from a notebook, or from a file that cannot be imported by name, travels by value."""
    import cloudpickle

    for module in _unimportable_modules(tuple(map(id, list(sys.modules.values())))):
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise ValueError(
            f"A timeout, isolate or an executor runs the agent in another process, but {what} "
            f"cannot be sent there ({describe_error(error)}). Open clients, files and locks "
            "inside the agent, or define it in a file that can be imported."
        ) from None


def is_library_file(filename: str) -> bool:
    return filename.startswith(_library_folders()) or "-packages" in filename


@cache
def _library_folders() -> tuple[str, ...]:
    return sysconfig.get_path("stdlib"), "<frozen"


@lru_cache(maxsize=1)
def _unimportable_modules(modules_loaded: tuple[int, ...]) -> list[ModuleType]:
    """The argument is only a cache key, so that the search is not repeated for every case."""
    return [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and (file := vars(module).get("__file__"))
        and name == module.__name__
        and name.partition(".")[0] not in ("__main__", "evidencedesk", "mlgeo_synth")
        and not is_library_file(file)
        and not _on_the_path(name.partition(".")[0], Path(file))
    ]


def _on_the_path(package: str, file: Path) -> bool:
    found = PathFinder.find_spec(package)
    homes = [found.origin, *(found.submodule_search_locations or ())] if found else []
    return any(file.resolve().is_relative_to(Path(home).resolve()) for home in homes if home)
