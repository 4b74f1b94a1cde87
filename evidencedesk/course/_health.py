"""Checks of an installation. Each returns a problem with its remedy, or None."""

from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from evidencedesk._common.display import one_line
from evidencedesk.llm import LLMRequest, Message, ModelUnavailable, live_client

_PROBE = "import evidencedesk, mlgeo_synth, matplotlib; print(evidencedesk.__file__)"
_REGISTER_KERNEL = (
    "Start Jupyter from this environment. If you do, run `jupyter kernelspec remove python3`, "
    "then `python -m ipykernel install --sys-prefix`."
)


def kernel_problem() -> str | None:
    """Starts the kernel that Jupyter would pick for a lesson, away from any checkout."""
    notebook = new_notebook(cells=[new_code_cell(_PROBE)])
    client = NotebookClient(notebook, kernel_name="python3", timeout=120)
    client.log.disabled = True
    with TemporaryDirectory(ignore_cleanup_errors=True) as elsewhere:
        try:
            client.execute(cwd=elsewhere, stderr=DEVNULL)
        except Exception as error:
            cause = one_line(getattr(error, "evalue", error))
            return f"`python3` cannot run the lessons ({cause}). {_REGISTER_KERNEL}"
    printed = [out.text for out in notebook.cells[0].outputs if out.get("name") == "stdout"]
    found = Path("".join(printed).strip())
    if found.resolve() != Path(__file__).resolve().parents[1] / "__init__.py":
        return f"`python3` uses another installation, {found.parent}. {_REGISTER_KERNEL}"
    return None


def live_problem() -> str | None:
    try:
        live_client().complete(LLMRequest([Message("user", "Say yes.")], max_tokens=2))
    except (ModelUnavailable, ValueError) as error:
        return one_line(error, 800)
    return None
