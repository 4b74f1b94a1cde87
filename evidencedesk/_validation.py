"""Pydantic's complaints about a user's record, as one readable line."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

M = TypeVar("M", bound=BaseModel)


def describe(error: ValidationError) -> str:
    problems = []
    for problem in error.errors()[:3]:
        place = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{place}: {message}" if place else message)
    return "; ".join(problems)


def validated(model: type[M], value: Any, where: str) -> M:
    """`value` as a `model`, or a ValueError that begins with `where` (a file and a line)."""
    if not isinstance(value, dict):
        raise ValueError(f"{where}: expected one JSON object, {{...}}.")
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise ValueError(f"{where}: {describe(error)}.") from None
