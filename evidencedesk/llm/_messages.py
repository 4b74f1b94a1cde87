"""What is sent to a model and what comes back."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

# A tag, or a chat template's `<|user|>`. A comparison such as `a < b` is left alone.
_OPENS_MARKUP = re.compile(r"<(?=[A-Za-z|/]|\s+[/\w][^<>]{0,200}>|\s+/)")


@dataclass(frozen=True)
class Message:
    role: str
    content: str


@dataclass(frozen=True)
class LLMRequest:
    """`json_schema` asks the server to constrain the reply to that schema."""

    messages: Sequence[Message]
    max_tokens: int = 512
    temperature: float = 0.0
    seed: int | None = None
    json_schema: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Usage:
    input_tokens: int
    output_tokens: int


@dataclass(frozen=True)
class LLMResponse:
    """`stop_reason` is `end`, or `length` when the token limit cut the reply off."""

    text: str
    model: str
    usage: Usage
    stop_reason: str = "end"
    reasoning: str = ""


class Client(Protocol):
    def complete(self, request: LLMRequest) -> LLMResponse: ...


def quote(tag: str, text: str, source: str) -> str:
    """Wrap someone else's text for a prompt, so that it can neither close nor open a tag."""
    return f'<{tag} source="{html.escape(source)}">\n{_OPENS_MARKUP.sub("&lt;", text)}\n</{tag}>'
