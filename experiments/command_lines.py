"""The command line that stands for a call, in receipts and snapshots."""

from collections.abc import Mapping
import shlex
from typing import Any

from opre.core import values


def write(
  command: str, arguments: Mapping[str, Any], settings: Mapping[str, Any]
) -> str:
  words = ["opre", command]
  for name, value in arguments.items():
    words.append(f"--{'set=' * ('.' in name)}{name}={value}")
  words += [f"--set={name}={values.text(v)}" for name, v in settings.items()]
  return shlex.join(words)


def read(line: str) -> tuple[str, dict[str, Any]]:
  """Returns a line's command and values, however they were spelt or ordered."""
  _, command, *words = shlex.split(line)
  words.sort(key=lambda word: word.startswith("--set="))  # Those come last.
  pairs = (word.removeprefix("--set=").removeprefix("--") for word in words)
  return command, values.assignments(pair for pair in pairs if "=" in pair)
