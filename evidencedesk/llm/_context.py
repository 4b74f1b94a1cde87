"""The guard against Ollama cutting a long prompt, which it reports only in its own log."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from evidencedesk.llm._messages import LLMRequest, ToolMessage

_OLLAMA_DEFAULT_WINDOW = 4096
_TEMPLATE_TOKENS_PER_MESSAGE = 8
_PIECE = re.compile(r" ?[A-Z]?[a-z]+| ?[A-Z]{1,2}|[0-9]{1,3}|\s{1,8}|.", re.DOTALL)


class PromptTooLong(ValueError):
    """The server would drop part of the prompt without saying so."""

    @classmethod
    def _of(cls, needed: str, window: int) -> "PromptTooLong":
        return cls(
            f"The prompt and its reply need {needed} tokens, but the model's context holds "
            f"{window:,}, and the server would silently cut the prompt. Shorten it, lower "
            "max_tokens, or serve a larger context and pass its size as context_tokens."
        )


def ollama_window(shown: Mapping[str, Any]) -> int | None:
    """The context size, from Ollama's description of a model; None for any other server."""
    facts = shown.get("model_info") or {}
    trained = [size for name, size in facts.items() if name.endswith(".context_length")]
    if not trained:
        return None
    configured = re.search(r"num_ctx\s+(\d+)", shown.get("parameters") or "")
    return min(int(trained[0]), int(configured[1]) if configured else _OLLAMA_DEFAULT_WINDOW)


def estimate_tokens(text: str) -> int:
    """A count that errs high, since the server's tokenizer is not at hand."""
    return math.ceil(sum(map(_piece_tokens, _PIECE.findall(text))))


def _piece_tokens(piece: str) -> float:
    if not piece.isascii():
        return 0.6 * len(piece.encode(errors="replace"))
    return max(1.0, len(piece.strip()) / 4)


def refuse_before_sending(request: LLMRequest, window: int) -> None:
    prompt = sum(
        estimate_tokens(message.content) + _TEMPLATE_TOKENS_PER_MESSAGE
        for message in request.messages
    )
    turns = [message for message in request.messages if isinstance(message, ToolMessage)]
    calls = [f"{call.name} {call.arguments}" for turn in turns for call in turn.tool_calls]
    tools = [json.dumps(dict(tool), ensure_ascii=False) for tool in request.tools]
    prompt += sum(map(estimate_tokens, calls + tools))
    if prompt + request.max_tokens > window:
        raise PromptTooLong._of(f"about {prompt + request.max_tokens:,}", window)


def refuse_if_it_was_cut(tokens_used: int, window: int) -> None:
    """The server's own count catches the unusual text that the estimate gets wrong."""
    if tokens_used >= window:
        raise PromptTooLong._of(f"at least {tokens_used:,}", window)
