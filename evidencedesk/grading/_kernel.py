"""One student's kernel, driven by nbclient a cell at a time. Only JSON comes back from it."""

import asyncio
import logging
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import matplotlib
import psutil
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionComplete, DeadKernelError
from nbclient.util import ensure_async
from nbformat import NotebookNode, v4

from evidencedesk._common.processes import family, kill_family
from evidencedesk.grading._limits import Limits, NeedsReview, Watch
from evidencedesk.grading._sandbox import environment, sandboxed
from evidencedesk.grading._unpack import Files

_START_SECONDS = 120
# The audit is the grader's work, so a short limit on the student's cells must not cut it off.
_LEAST_AUDIT_SECONDS = 30
_KEPT_CHARACTERS = 5_000
_MESSAGE_COST = 200
# A figure is far larger than text, and no sign of a runaway loop.
_FIGURE_DISCOUNT = 20
# The path of a Unix socket holds about 100 bytes.
_LONGEST_TEMPORARY_PATH = 60

_QUIET = logging.Logger("kernel", logging.CRITICAL)


class KernelFailedToStart(OSError):
    """The machine is at fault, not the student."""


@dataclass(frozen=True)
class Conditions:
    """What is the same for every notebook of a class."""

    limits: Limits
    private: Sequence[Path] = ()
    cancelled: threading.Event = field(default_factory=threading.Event)


@dataclass
class Execution:
    """What became of one cell."""

    text: str = ""
    figures: list[str] = field(default_factory=list)
    error: str = ""
    stopped: str = ""
    killed: bool = False
    reply: str | None = None


class _Manager(AsyncKernelManager):
    """Starts our command, whichever kernel the notebook or the machine names."""

    command: list[str]

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(argv=self.command, language="python")


class _Client(NotebookClient):
    """Keeps a bounded part of each cell's output, and counts all of it."""

    execution: Execution
    watch: Watch

    def process_message(self, msg: dict[str, Any], cell: NotebookNode, cell_index: int) -> None:
        content, kind = msg["content"], msg["msg_type"]
        if kind == "status" and content["execution_state"] == "idle":
            raise CellExecutionComplete
        if kind == "stream":
            self._keep(str(content["text"]), None)
        elif kind in ("display_data", "execute_result"):
            data = content["data"]
            self.watch.count_output(len(str(data)) // _FIGURE_DISCOUNT)
            self._keep(f"{data.get('text/plain', '')}\n", data.get("image/png"))

    def _keep(self, text: str, figure: object) -> None:
        self.watch.count_output(_MESSAGE_COST + len(text))
        if not isinstance(figure, str):
            self.execution.text = (self.execution.text + text)[:_KEPT_CHARACTERS]
        elif not self.watch.flooded:
            self.execution.figures.append(figure)

    def read_reply(self, execute_reply: dict[str, Any], **_: object) -> None:
        content = execute_reply["content"]
        if content["status"] == "error":
            self.execution.error = f"{content.get('ename')}: {content.get('evalue')}"
        for payload in content.get("payload", ()):
            if payload.get("source") == "evidencedesk":
                self.execution.reply = str(payload["text"])


class Kernel:
    def __init__(
        self, runner: asyncio.Runner, manager: _Manager, conditions: Conditions, deadline: float
    ) -> None:
        self._runner, self._manager = runner, manager
        self._conditions, self._deadline = conditions, deadline
        self._pid: int = manager.provisioner.pid  # type: ignore[union-attr]
        notebook = v4.new_notebook(cells=[v4.new_code_cell()])
        self.client = _Client(notebook, manager, allow_errors=True, record_timing=False, log=_QUIET)
        self.client.on_cell_executed = self.client.read_reply

    def prepare(self, folder: str) -> None:
        """Load the grader's side, in time that is not charged to the student's first cell."""
        limits = replace(self._conditions.limits, cell_seconds=_START_SECONDS)
        execution = self._run(_call("prepare", folder), "before its first cell", limits)
        if execution.error:
            raise KernelFailedToStart(f"The kernel cannot load evidencedesk ({execution.error}).")

    def call(self, function: str, *arguments: str, where: str) -> Execution:
        """Call a function of `_inside`."""
        seconds = max(self._conditions.limits.cell_seconds, _LEAST_AUDIT_SECONDS)
        limits = replace(self._conditions.limits, cell_seconds=seconds)
        return self._run(_call(function, *arguments), where, limits)

    def run(self, code: str, where: str) -> Execution:
        """Run a cell within the limits. `where` names it, should it end the whole notebook."""
        return self._run(code, where, self._conditions.limits)

    def _run(self, code: str, where: str, limits: Limits) -> Execution:
        execution = self.client.execution = Execution()
        watch = self.client.watch = Watch(
            self._pid, self._interrupt, limits, self._deadline, self._conditions.cancelled
        )
        try:
            with watch:
                self._runner.run(self.client.async_execute_cell(v4.new_code_cell(code), 0))
        except DeadKernelError:
            if not watch.killed:
                raise NeedsReview(f"The kernel died {where}.") from None
        if watch.fatal:
            raise NeedsReview(f"{watch.fatal} {where}.")
        if execution.error.startswith("MemoryError"):
            raise NeedsReview(f"The notebook asked for more memory than there is {where}.")
        execution.stopped, execution.killed = watch.stopped, watch.killed
        return execution

    def _interrupt(self) -> None:
        if sys.platform == "win32":
            asyncio.run(ensure_async(self._manager.interrupt_kernel()))
            return
        # The first two processes of a sandbox are bubblewrap's, and the signal would end them.
        for process in family(self._pid)[2 if self._conditions.limits.sandbox else 0 :]:
            with suppress(psutil.Error):
                process.send_signal(signal.SIGINT)

    def close(self) -> None:
        kill_family(self._pid)
        if self.client.kc is not None:
            self.client.kc.stop_channels()
        self._runner.run(ensure_async(self._manager.shutdown_kernel(now=True)))


def _call(function: str, *arguments: str) -> str:
    """Code that relies on no name that a notebook might have taken for itself."""
    module = "__import__('importlib').import_module('evidencedesk.grading._inside')"
    return f"{module}.{function}({', '.join(map(ascii, arguments))})"


@contextmanager
def start_kernel(files: Files, conditions: Conditions, started: float) -> Iterator[Kernel]:
    """A fresh kernel in a scratch folder that holds copies of `files`, under their keys."""
    deadline = started + conditions.limits.notebook_seconds
    with ExitStack() as stack:
        scratch = _scratch_folder()
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        _furnish(scratch, files)
        runner = stack.enter_context(asyncio.Runner(loop_factory=asyncio.SelectorEventLoop))
        manager = _manager(scratch, conditions)
        launch = {"cwd": str(scratch / "work"), "stdout": DEVNULL, "stderr": DEVNULL}
        runner.run(ensure_async(manager.start_kernel(env=environment(scratch), **launch)))
        kernel = Kernel(runner, manager, conditions, deadline)
        stack.callback(kernel.close)
        try:
            runner.run(kernel.client.async_start_new_kernel_client())
        except RuntimeError as error:
            raise KernelFailedToStart(f"The kernel did not start: {error}.") from None
        yield kernel


def _scratch_folder() -> Path:
    usual = Path(tempfile.gettempdir()).resolve()
    fits = sys.platform == "win32" or len(bytes(usual)) <= _LONGEST_TEMPORARY_PATH
    return Path(tempfile.mkdtemp(prefix="grade-", dir=usual if fits else "/tmp")).resolve()


def _furnish(scratch: Path, files: Files) -> None:
    (scratch / "work").mkdir()
    for name, source in files.items():
        target = scratch / "work" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    # Otherwise every notebook would spend its first seconds listing the fonts.
    for font_list in Path(matplotlib.get_cachedir()).glob("fontlist-*.json"):
        shutil.copy(font_list, scratch)


def _manager(scratch: Path, conditions: Conditions) -> _Manager:
    manager = _Manager(connection_file=str(scratch / "kernel.json"), log=_QUIET)
    if sys.platform != "win32":
        # Sockets in the scratch folder reach a kernel that has no network.
        manager.transport, manager.ip = "ipc", str(scratch / "kernel")
    manager.command = [
        *(sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"),
        "--HistoryManager.enabled=False",
        # A full traceback takes seconds to colour, and only its last line is used.
        "--InteractiveShell.xmode=Minimal",
    ]
    if conditions.limits.sandbox:
        manager.command = sandboxed(manager.command, scratch, conditions.private)
    return manager
