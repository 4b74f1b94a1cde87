import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from evidencedesk.course._execution import offline_environment
from evidencedesk.course._lessons import ORDER

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
each_lesson = pytest.mark.parametrize("lesson", ORDER)


def nbval(path, folder):
    """Strict nbval's result, and what the network guard logged."""
    log = folder / "network.log"
    environment = offline_environment(log)
    for name in ("MPLBACKEND", "MLGEO_LIVE_EVAL", "MLGEO_STATION"):
        environment.pop(name, None)
    copy = shutil.copy(path, folder / "lesson.ipynb")
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env", copy]
    ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    return ran.returncode, ran.stdout.decode(errors="replace"), log.read_text()


@each_lesson
def test_strict_nbval_passes_offline(lesson, tmp_path):
    code, report, connections = nbval(NOTEBOOKS / f"{lesson}.ipynb", tmp_path)
    assert code == 0, report
    assert connections == ""


@each_lesson
def test_every_cell_was_run_in_order_and_is_compared(lesson):
    notebook = nbformat.read(NOTEBOOKS / f"{lesson}.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert "nbval" not in nbformat.writes(notebook).lower()
    for output in (output for cell in cells for output in cell.outputs):
        assert output.output_type != "error" and output.get("name") != "stderr"


def test_no_notebook_is_left_out():
    assert sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb")) == sorted(ORDER)


def test_a_changed_number_fails(tmp_path):
    text = (NOTEBOOKS / "7.2_rubrics_and_release_gates.ipynb").read_bytes()
    (tmp_path / "edited.ipynb").write_bytes(text.replace(b"p = 0.625", b"p = 0.626", 2))
    code, report, _ = nbval(tmp_path / "edited.ipynb", tmp_path)
    assert code == 1
    assert "0.626" in report
