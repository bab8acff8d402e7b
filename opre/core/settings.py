"""Frozen, validated dataclasses, and changes to them by dotted name."""

from collections.abc import Mapping
import dataclasses
from typing import Any, TypeVar, dataclass_transform

import pydantic

from opre.core import errors

_T = TypeVar("_T")


@dataclass_transform(frozen_default=True, kw_only_default=True)
def frozen(cls: type[_T]) -> type[_T]:
  """Makes `cls` a frozen dataclass whose annotations are checked."""
  config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)
  return pydantic.dataclasses.dataclass(  # type: ignore[return-value]
    cls, frozen=True, kw_only=True, config=config
  )


def to_json(settings: Any) -> dict[str, Any]:
  """Returns a dataclass as nested JSON values."""
  adapter = pydantic.TypeAdapter(type(settings))
  return adapter.dump_python(settings, mode="json")


def names(settings: Any) -> list[str]:
  """Returns the dotted name of every setting."""
  found = []
  for field in dataclasses.fields(settings):
    value = getattr(settings, field.name)
    if dataclasses.is_dataclass(value):
      found += [f"{field.name}.{name}" for name in names(value)]
    else:
      found.append(field.name)
  return found


def updated(settings: _T, changes: Mapping[str, Any], prefix: str = "") -> _T:
  """Returns a copy of `settings` with `changes` applied and checked.

  Args:
    settings: An instance of a `frozen` class.
    changes: New values by name. A section takes dotted names or a mapping.
    prefix: What users type before these names, for the error messages.

  Raises:
    UserError: A name is unknown, or a value has the wrong type or range.
  """
  values = {
    field.name: getattr(settings, field.name)
    for field in dataclasses.fields(settings)  # type: ignore[arg-type]
  }
  sections: dict[str, dict[str, Any]] = {}
  for name, value in changes.items():
    head, dot, rest = name.partition(".")
    current = values.get(head)
    is_section = dataclasses.is_dataclass(current) or isinstance(current, dict)
    if head not in values or (dot and not is_section):
      choices = [prefix + choice for choice in names(settings)]
      raise errors.unknown("setting", prefix + name, choices)
    if not is_section:
      if isinstance(value, bool) and type(current) in (int, float):
        raise errors.UserError(f"{prefix}{name} must be a number, not {value}.")
      values[head] = value
    elif dot or isinstance(value, Mapping):
      sections.setdefault(head, {}).update({rest: value} if dot else value)
    else:
      raise errors.UserError(
        f"{prefix}{name} is a group of settings: set {prefix}{name}.NAME."
      )
  for head, section in sections.items():
    if isinstance(values[head], dict):
      values[head] = {**values[head], **section}
    else:
      values[head] = updated(values[head], section, f"{prefix}{head}.")
  try:
    return type(settings)(**values)
  except pydantic.ValidationError as error:
    raise errors.UserError(_describe(error, prefix)) from None


def _describe(error: pydantic.ValidationError, prefix: str) -> str:
  problem = error.errors()[0]
  message = problem["msg"].removeprefix("Value error, ").rstrip(".")
  if not problem["loc"]:  # Raised by `__post_init__`, which names the settings.
    return f"{message}."
  name = f"{prefix}{problem['loc'][0]}"
  return f"Bad value {problem['input']!r:.60} for {name}: {message}."
