"""What a model client tells the harness: the tokens it spent, or that its server is away."""

from contextvars import ContextVar

# The harness sets a fresh list for each trial, so concurrent trials keep separate accounts.
token_ledger: ContextVar[list[tuple[int, int]] | None] = ContextVar("token_ledger", default=None)

CUT_OFF = frozenset({"length", "max_tokens"})


class ModelUnavailable(Exception):
    """The model gave no reply. The trial fails as `unavailable`, and a journal tries it again."""


def count_tokens(input_tokens: int, output_tokens: int) -> None:
    """Charge tokens to the running trial. The built-in clients do this themselves."""
    if (ledger := token_ledger.get()) is not None:
        ledger.append((int(input_tokens), int(output_tokens)))
