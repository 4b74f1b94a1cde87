"""Pydantic's complaints about a user's record, as one readable line."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError

M = TypeVar("M", bound="BaseModel")


def without_description(schema: dict[str, Any]) -> None:
    """For `json_schema_extra`: keep a docstring out of a schema that runs and recordings hold."""
    schema.pop("description", None)


def place_and_message(problem: Mapping[str, Any]) -> tuple[str, str]:
    return ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")


def describe(error: "ValidationError") -> str:
    problems = map(place_and_message, error.errors()[:3])
    return "; ".join(f"{place}: {message}" if place else message for place, message in problems)


def validated(model: type[M], value: Any, where: str) -> M:
    """`value` as a `model`, or a ValueError that begins with `where` (a file and a line)."""
    from pydantic import ValidationError

    if not isinstance(value, dict):
        raise ValueError(f"{where}: expected one JSON object, {{...}}.")
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise ValueError(f"{where}: {describe(error)}.") from None
