"""The flags that choose a model and its settings, which several commands share."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from evidencedesk.llm import ChatClient


@dataclass(frozen=True)
class ModelFlags:
    model: Annotated[str | None, Option(help="The name of the model that answers.")] = None
    base_url: Annotated[
        str, Option(envvar="MLGEO_LIVE_URL", help="The model's OpenAI-compatible server.")
    ] = "http://localhost:11434/v1"
    max_tokens: Annotated[
        int | None, Option(min=1, help="The token limit of the model's reply.")
    ] = None
    temperature: Annotated[
        float | None, Option(min=0, help="The model's temperature. The default is 0.")
    ] = None
    set: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Set a field of each request, as seed=7. Repeat it."),
    ] = None
    omit: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Leave a field out, as temperature or seed. Repeat it."),
    ] = None
    schema: Annotated[bool, Option(help="Have the server enforce the answer's schema.")] = True
    strict: Annotated[bool, Option(help="Mark the schema as strict, where it allows that.")] = True
    context_tokens: Annotated[
        int | None, Option(min=1, help="The model's context window. By default, Ollama is asked.")
    ] = None

    def client(self) -> "ChatClient | None":
        """The client for --model, or None without that flag."""
        return self._client(self.model, self.temperature) if self.model else None

    def judge_client(self, model: str | None) -> "ChatClient | None":
        """A judge shares the server's settings, but not the temperature of the answers."""
        return self._client(model, None) if model else None

    def _client(self, model: str, temperature: float | None) -> "ChatClient":
        from evidencedesk.llm import ChatClient

        named = {"max_tokens": self.max_tokens, "temperature": temperature}
        omitted = [name.strip() for names in self.omit or [] for name in names.split(",")]
        settings = _once_each(
            [
                *((name, value) for name, value in named.items() if value is not None),
                *map(_setting, self.set or []),
                *((name, None) for name in omitted + ([] if self.schema else ["response_format"])),
            ]
        )
        return ChatClient(
            model,
            self.base_url,
            context_tokens=self.context_tokens,
            settings=settings,
            strict=self.strict,
        )


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = map(str.strip, text.partition("="))
    if not (name and value):
        raise ValueError(f"--set looks like reasoning_effort=low, not {text!r}.")
    try:
        return name, json.loads(value)
    except json.JSONDecodeError:
        return name, value


def _once_each(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, value in pairs:
        if settings.setdefault(name.replace("-", "_"), value) != value:
            raise ValueError(f"The flags give {name} two different values. Keep one of them.")
    return settings
