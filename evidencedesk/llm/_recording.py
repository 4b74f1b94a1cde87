"""Keep a model's real replies, and play them back with no server."""

import json
from collections import defaultdict, deque
from dataclasses import asdict
from pathlib import Path
from typing import Any

from evidencedesk._common.files import StrPath, read_json_lines
from evidencedesk._common.model_calls import ModelUnavailable
from evidencedesk._common.trace import count_tokens
from evidencedesk.llm._messages import Client, LLMRequest, LLMResponse, Usage

_FORMAT = 1


class Recorder:
    """Passes each request to `client`, and adds it and the reply to a JSON Lines file."""

    def __init__(self, client: Client, path: StrPath) -> None:
        self._client = client
        self._path = Path(path).absolute()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if self._path.exists():
            Replay(path)  # Refuses to add to a file of another kind.

    def complete(self, request: LLMRequest) -> LLMResponse:
        from filelock import FileLock

        response = self._client.complete(request)
        call = {"format": _FORMAT, "request": _settings(request), "response": asdict(response)}
        line = json.dumps(call, ensure_ascii=False).encode(errors="backslashreplace")
        with FileLock(f"{self._path}.lock"), self._path.open("ab") as file:
            file.write(line + b"\n")
        return response


class Replay:
    """Answers only the requests in a recording: same prompt, same settings.

    A request with a seed, or at temperature 0, gets its latest reply as often as it is made.
    Any other gets its replies in order, once each: a repeat would pass for another sample.
    """

    def __init__(self, path: StrPath) -> None:
        self._name = Path(path).name
        self._replies: dict[str, deque[LLMResponse]] = defaultdict(deque)
        for number, call in read_json_lines(path):
            request, response = _read_call(call, f"{path}, line {number}")
            self._replies[_key(request)].append(response)
        self.journal_key = repr(dict(self._replies))

    def complete(self, request: LLMRequest) -> LLMResponse:
        replies = self._replies.get(_key(_settings(request)))
        if not replies:
            raise ModelUnavailable(
                f"{self._name} holds no reply for this prompt and these settings. Record it again."
            )
        repeatable = request.seed is not None or request.temperature == 0
        response = replies[-1] if repeatable else replies.popleft()
        count_tokens(response.usage.input_tokens, response.usage.output_tokens)
        return response


def _settings(request: LLMRequest) -> dict[str, Any]:
    return {**asdict(request), "temperature": float(request.temperature)}


def _key(settings: dict[str, Any]) -> str:
    return json.dumps(settings, sort_keys=True)


def _read_call(call: Any, where: str) -> tuple[dict[str, Any], LLMResponse]:
    try:
        if call["format"] > _FORMAT:
            raise ValueError(f"{where}: a newer evidencedesk wrote this recording. Upgrade.")
        response = call["response"]
        return call["request"], LLMResponse(**{**response, "usage": Usage(**response["usage"])})
    except (KeyError, TypeError):
        raise ValueError(f"{where}: not a recorded model call.") from None
