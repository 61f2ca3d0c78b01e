"""JSON from elsewhere, checked against a shape, with errors that quote none of it."""

import json
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from annotations.errors import UserError

Shape = TypeVar("Shape")


def parse_json(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if error.lineno > 1 else f"column {error.colno}"
        raise UserError(f"{where} is not valid JSON: {error.msg.removesuffix(' at')} at {place}.") from None
    except (RecursionError, ValueError):
        raise UserError(f"{where} is nested too deeply or holds a number that is too long.") from None


def validate(shape: TypeAdapter[Shape], data: Any, where: str) -> Shape:
    try:
        return shape.validate_python(data)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        path = ".".join(map(str, first["loc"])) or "the top level"
        raise UserError(f"{where} is not in the expected form at {path}: {first['msg']}.") from None
