"""Where the notebooks are, and in what order they are read."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from evidencedesk._common.files import read_text

if TYPE_CHECKING:
    from nbformat import NotebookNode

ORDER = (
    "6.3_build_an_eval_set",
    "6.3_limits_and_real_stations",
    "6.3_assignment",
    "6.3_assignment_example",
    "7.1_datasets_and_deterministic_tests",
    "7.2_rubrics_and_release_gates",
)
_MAX_MEGABYTES = 50


def shipped_folder() -> Path:
    """A wheel carries the notebooks inside this package; a checkout keeps them at its root."""
    here = Path(__file__).parent
    return here / "notebooks" if (here / "notebooks").is_dir() else here.parents[1] / "notebooks"


def notebooks_in(folder: Path) -> list[Path]:
    if folder.is_file():
        return [folder]
    rank = {stem: position for position, stem in enumerate(ORDER)}
    found = [path for path in folder.glob("*.ipynb") if not path.name.startswith(".")]
    if not found:
        raise ValueError(f"{folder} holds no notebooks. `evidencedesk course init` copies them.")
    return sorted(found, key=lambda path: (rank.get(path.stem, len(ORDER)), path.name))


def copy_lessons(folder: Path) -> Iterator[tuple[str, str]]:
    folder.mkdir(parents=True, exist_ok=True)
    for source in notebooks_in(shipped_folder()):
        target, content = folder / source.name, source.read_bytes()
        try:
            with target.open("xb") as file:
                file.write(content)
        except FileExistsError:
            same = target.read_bytes() == content
            yield source.name, "already there" if same else "kept yours, which differs"
        else:
            yield source.name, "copied"


def read_notebook(path: Path) -> "NotebookNode":
    import nbformat

    text = read_text(path, _MAX_MEGABYTES)
    try:
        notebook: NotebookNode = nbformat.reads(text, as_version=4)
    except Exception:  # nbformat raises half a dozen unrelated kinds.
        raise ValueError("this is not a Jupyter notebook. Save it again from Jupyter.") from None
    return notebook
