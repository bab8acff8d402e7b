"""Reads and writes the values that users type, and checks arguments."""

from collections.abc import Collection, Iterable, Mapping
import json
import numbers
import tomllib
from typing import Any

from opre.core import errors


def parse(text: str) -> Any:
  """Returns `text` as a TOML value, or as a string if it is not one."""
  if text.lower() in ("true", "false"):
    return text.lower() == "true"
  try:
    (value,) = tomllib.loads(f"value = {text}").values()
    json.dumps(value)  # Dates and times stay text.
  except (ValueError, TypeError, RecursionError):
    return text
  return value


def assignments(items: Iterable[str]) -> dict[str, Any]:
  """Returns the values of `--set name=value` flags by name."""
  values = {}
  for item in items:
    name, equals, text = item.partition("=")
    if not equals or not name.strip():
      raise errors.UserError(f"--set takes name=value, not {item!r}.")
    values[name.strip()] = parse(text.strip())
  return values


def text(value: Any, is_inner: bool = False) -> str:
  """Returns what one types for a setting to have `value`."""
  if isinstance(value, Mapping):
    pairs = (f"{json.dumps(k)}={text(v, True)}" for k, v in value.items())
    return f"{{{', '.join(pairs)}}}"
  if isinstance(value, list | tuple):
    return f"[{', '.join(text(item, True) for item in value)}]"
  if isinstance(value, str) and (is_inner or parse(value) != value):
    return json.dumps(value, ensure_ascii=False)
  return str(value).lower() if isinstance(value, bool) else str(value)


def whole(name: str, value: Any, least: int, most: int = 10_000_000) -> int:
  """Returns the argument called `name`, once it is checked to be in range."""
  is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
  if not (is_number and least <= value <= most and value == int(value)):
    raise errors.UserError(
      f"--{name} takes a whole number from {least} to {most:,}, not {value!r}."
    )
  return int(value)


def chosen(
  kind: str, given: str | Iterable[str], known: Collection[str]
) -> list[str]:
  """Returns those of `known` that a list names. `all` names them all."""
  listed = given.split(",") if isinstance(given, str) else given
  names = [name.strip().lower() for name in listed] or [""]
  for name in names:
    if name != "all" and name not in known:
      raise errors.unknown(kind, name, ["all", *known])
  return [name for name in known if name in names or "all" in names]
