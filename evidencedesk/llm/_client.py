"""A client for any server that speaks OpenAI's chat API, Ollama among them."""

import json
import os
import re
import threading
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from evidencedesk._common.model_calls import ModelUnavailable
from evidencedesk._common.trace import count_tokens, traced_reply
from evidencedesk.llm._context import ollama_window, refuse_before_sending, refuse_if_it_was_cut
from evidencedesk.llm._messages import (
    LLMRequest,
    LLMResponse,
    Message,
    ToolCall,
    ToolCallsUnsupported,
    ToolMessage,
    Usage,
)

OLLAMA_URL = "http://localhost:11434/v1"
_BAD_REQUEST = (400, 413, 422)
# How Ollama, OpenRouter, vLLM, llama.cpp and OpenAI say that a model cannot be given tools.
_NO_TOOL_CALLS = re.compile(
    r"not support tools|support tool use|--enable-auto-tool-choice|requires --jinja"
    r"|unsupported param(eter)?: \W*tools\b|\btools\W* (is|are) not supported",
    re.IGNORECASE,
)


class ChatClient:
    """Connects at its first request. It is safe to share between threads, and it pickles.

    The key is `api_key`, else MLGEO_LIVE_KEY, else (for OpenAI's own server) OPENAI_API_KEY.
    `context_tokens` overrides the context size that is otherwise read from Ollama.
    """

    def __init__(
        self,
        model: str,
        base_url: str = OLLAMA_URL,
        api_key: str | None = None,
        context_tokens: int | None = None,
        timeout: float = 600.0,
    ) -> None:
        import openai

        address = urlsplit(base_url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ValueError(f"{base_url!r} is not a server's URL. One looks like {OLLAMA_URL}.")
        self.model = model
        self.base_url = base_url.rstrip("/") + ("" if address.path.strip("/") else "/v1")
        self.journal_key = model
        self._arguments = (model, base_url, api_key, context_tokens, timeout)
        self._window = context_tokens
        self._served_name: str | None = None
        self._limit_name = "max_tokens"  # Ollama ignores max_completion_tokens.
        self._tools_refused = ""
        self._lock = threading.Lock()
        local = _is_loopback(address.hostname)
        self._openai = openai.OpenAI(
            base_url=self.base_url,
            api_key=api_key or _key_for(address.hostname),
            timeout=timeout,
            max_retries=0 if local else 2,
            # A proxy from the environment cannot reach this machine's own ports.
            http_client=openai.DefaultHttpxClient(trust_env=not local),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def models(self) -> list[str]:
        """The exact names of the server's models."""
        listed = self._send("/models").get("data") or []
        return sorted(str(model["id"]) for model in listed)

    def complete(self, request: LLMRequest) -> LLMResponse:
        return traced_reply(self.model, request, lambda: self._complete(request))

    def _complete(self, request: LLMRequest) -> LLMResponse:
        name = self._meet_server()
        if self._window:
            refuse_before_sending(request, self._window)
        response = self._read(self._chat(name, request), name)
        usage = response.usage
        count_tokens(usage.input_tokens, usage.output_tokens)
        if self._window:
            refuse_if_it_was_cut(usage.input_tokens + usage.output_tokens, self._window)
        return response

    def _meet_server(self) -> str:
        with self._lock:
            if self._served_name is None:
                name = self._exact_name()
                if self._window is None:
                    show = self.base_url.removesuffix("/v1") + "/api/show"
                    self._window = ollama_window(self._send(show, {"model": name}, optional=True))
                self._served_name = name
            return self._served_name

    def _exact_name(self) -> str:
        """Ollama answers 404 to `olmo2` when it holds only `olmo2:1b`."""
        listed = self._send("/models", optional=True).get("data") or []
        names = [str(model["id"]) for model in listed]
        tagged = [name for name in names if name.startswith(f"{self.model}:")]
        return tagged[0] if len(tagged) == 1 and self.model not in names else self.model

    def _chat(self, name: str, request: LLMRequest) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": name,
            "messages": [_as_sent(message) for message in request.messages],
            "temperature": request.temperature,
        }
        if request.seed is not None:
            body["seed"] = request.seed
        if request.tools:
            if self._tools_refused:
                raise ToolCallsUnsupported(self._tools_refused)
            body["tools"] = [{"type": "function", "function": dict(tool)} for tool in request.tools]
        if request.json_schema is not None:
            schema = {"name": "answer", "schema": dict(request.json_schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        try:
            return self._send("/chat/completions", {**body, self._limit_name: request.max_tokens})
        except ValueError as refusal:
            if "max_completion_tokens" not in str(refusal):
                raise
        self._limit_name = "max_completion_tokens"  # OpenAI's newer models take no other.
        return self._send("/chat/completions", {**body, self._limit_name: request.max_tokens})

    def _send(
        self, path: str, body: dict[str, Any] | None = None, optional: bool = False
    ) -> dict[str, Any]:
        """An `optional` route may be missing; a server that is failing is never passed over."""
        import openai

        # The plain calls skip building typed models, which costs more than a local round trip.
        try:
            if body is None:
                reply: object = self._openai.get(path, cast_to=object)
            else:
                reply = self._openai.post(path, body=body, cast_to=object)
        except openai.APIStatusError as error:
            if optional and (error.status_code < 500 or error.status_code == 501):
                return {}
            if body and "tools" in body and _NO_TOOL_CALLS.search(error.message):
                self._tools_refused = f"{self.base_url}: {error.message[:300]}"
                raise ToolCallsUnsupported(self._tools_refused) from None
            raise self._refusal(error.status_code, error.message) from None
        except openai.APIError as error:
            raise ModelUnavailable(
                f"No reply from {self.base_url} ({error.message.rstrip('.').lower()}). "
                "Check that the server runs; Ollama starts with `ollama serve`."
            ) from None
        except json.JSONDecodeError:
            reply = None
        return reply if isinstance(reply, dict) else {}

    def _refusal(self, status: int, message: str) -> Exception:
        if status in _BAD_REQUEST:
            return ValueError(f"{self.base_url} refused the request: {message[:500]}")
        advice = {
            401: "Set MLGEO_LIVE_KEY to a key for this server.",
            404: f"Check the URL and the model's name; `ollama pull {self.model}` fetches one.",
        }.get(status, "See the server's log, then run this again.")
        return ModelUnavailable(f"{self.base_url} failed ({message[:300]}). {advice}")

    def _read(self, reply: dict[str, Any], name: str) -> LLMResponse:
        try:
            choice, usage = reply["choices"][0], reply.get("usage") or {}
            message, finish = choice["message"], choice.get("finish_reason")
            return LLMResponse(
                text=str(message.get("content") or ""),
                model=reply.get("model") or name,
                usage=Usage(usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0),
                stop_reason="end" if finish in ("stop", None) else finish,
                reasoning=str(message.get("reasoning") or message.get("reasoning_content") or ""),
                tool_calls=tuple(map(_read_call, message.get("tool_calls") or ())),
            )
        except (LookupError, TypeError, AttributeError):
            raise ModelUnavailable(
                f"{self.base_url} sent something that is not a chat reply. Check the URL."
            ) from None


def _as_sent(message: Message) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message.role, "content": message.content}
    if isinstance(message, ToolMessage) and message.tool_call_id:
        sent["tool_call_id"] = message.tool_call_id
    if isinstance(message, ToolMessage) and message.tool_calls:
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _json_text(call.arguments)},
            }
            for call in message.tool_calls
        ]
    return sent


def _read_call(call: dict[str, Any]) -> ToolCall:
    function = call["function"]
    arguments = _json_text(function.get("arguments") or {})
    return ToolCall(str(call.get("id") or ""), str(function.get("name") or ""), arguments)


def _json_text(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def _is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _key_for(host: str) -> str:
    openai_key = os.environ.get("OPENAI_API_KEY") if host == "api.openai.com" else None
    return os.environ.get("MLGEO_LIVE_KEY") or openai_key or "none"
