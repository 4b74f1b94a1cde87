import json
import os
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest

from evidencedesk.cli import main

os.environ.setdefault("MPLBACKEND", "Agg")
# Two workers on two cores gain nothing from a pool of threads in each kernel.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real stations, questions and ratings."""
    if not os.environ.get("MLGEO_DATA"):
        pytest.skip("needs real data: set MLGEO_DATA to its folder")
    return Path(os.environ["MLGEO_DATA"]).resolve()


@pytest.fixture
def cli(capsys):
    """Run a command in this process; gives its `.code`, `.out` and `.err`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=out, err=err)

    return run


@pytest.fixture
def echo_task():
    """Builds a task whose case `c<i>` has the input i and the answer {"v": i}."""
    from pydantic import BaseModel

    from evidencedesk import Case, Spec, Task

    class Value(BaseModel):
        v: int

    def same_value(result, truth, spec):
        return {"v": result["v"] == truth["v"]}

    def build(n=4, scorer=same_value):
        cases = [
            Case(f"c{i}", i, {"v": i}, "a constructed case", ["odd" if i % 2 else "even"])
            for i in range(n)
        ]
        return Task(Spec("echo", 1, "Return the input.", Value), cases, scorer)

    return build


@pytest.fixture
def model_server():
    """A scripted stand-in for Ollama on a loopback port. Set `.answer` to script a chat reply."""

    def chat(text, finish="stop", prompt_tokens=7, **message):
        message = {"role": "assistant", "content": text, **message}
        choice = {"message": message, "finish_reason": finish}
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 3}
        return 200, {"model": "olmo2:1b", "choices": [choice], "usage": usage}

    state = SimpleNamespace(
        models=["llama3:8b", "olmo2:1b"],
        shown={"model_info": {"olmo2.context_length": 4096}},
        answer=lambda body: chat("hello"),
        chat=chat,
        loaded=None,
        content_type="application/json",
        chats=[],
        headers=[],
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/api/ps":
                self.send(200, {"data": [{"id": name} for name in state.models]})
            elif state.loaded is None:
                self.send(404, {})
            else:
                sizes = state.loaded.items()
                self.send(200, {"models": [{"name": k, "context_length": n} for k, n in sizes]})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if body["model"] not in state.models:
                self.send(404, {"error": {"message": "model not found"}})
            elif self.path == "/api/show":
                self.send(200 if state.shown else 404, state.shown)
            else:
                state.chats.append(body)
                self.send(*state.answer(body))

        def send(self, status, body, headers=()):
            state.headers.append(self.headers)
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", state.content_type)
            self.send_header("Content-Length", str(len(content)))
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}/v1"
        yield state
        server.shutdown()


@pytest.fixture
def dead_url():
    """A loopback port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"
