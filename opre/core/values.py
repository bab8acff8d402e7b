"""Reads the `name=value` text that users type on a command line."""

from collections.abc import Iterable
import json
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
