"""Fingerprints of what a result is made from. `opre.runs.reuse` compares them.

`Inputs` maps words that a message can use, such as "the file odds.txt", to a
digest or to a setting's plain value.
"""

from collections.abc import Iterable, Iterator, Mapping
import glob
import hashlib
import itertools
import os
import pathlib
import re
from typing import Any
import uuid

from opre.core import game as game_lib
from opre.core import imports
from opre.core import policy
from opre.core import user_code

Inputs = dict[str, Any]

DIGEST, UNKNOWN = "sha256:", "unknown:"

# Stands for what cannot be fingerprinted. No later call has the same one.
_UNREPEATABLE = UNKNOWN + uuid.uuid4().hex
_URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_MAX_FILES = 10_000


def renew() -> None:
  """Begins a call: what an earlier one could not fingerprint is now stale."""
  global _UNREPEATABLE
  _UNREPEATABLE = UNKNOWN + uuid.uuid4().hex


def of_game(spec: game_lib.GameSpec) -> Inputs:
  """Returns what makes a game beside its name and the values of its rules."""
  version = {"the version of the rules": spec.rules_version}
  return version | of_code(spec.name, spec.rules)


def of_players(players: Iterable[policy.Player]) -> Inputs:
  """Returns the weights, code and files of players that `players.load` made."""
  found: Inputs = {}
  for player in players:
    own = player.info.get("inputs", {"the code": _UNREPEATABLE})
    found |= {f"{name} of {player.name}": own[name] for name in own}
  return found


def of_code(name: str, arguments: Mapping[str, Any] | None = None) -> Inputs:
  """Returns the code and files of `package.module:name`, and none for our own.

  The files are those that an argument names, and those that a string in the
  code names, from the current folder or from the module's.
  """
  is_library = name.startswith(game_lib.OPENSPIEL)
  if not is_library and not imports.is_reference(name):
    return {}
  found: Inputs = {}
  named = [] if is_library else [name]
  for text in _strings(arguments or {}):
    if _URL.match(text):
      found[f"the address {text}"] = _UNREPEATABLE
    elif paths := _paths(text):
      found[f"the file {text}"] = of_files(paths)
    elif imports.is_reference(text) and user_code.exists(text.split(":")[0]):
      named.append(text)
  for module in user_code.modules(each.split(":")[0] for each in named):
    code = module.code
    found[f"the module {module.name}"] = (
      _UNREPEATABLE if code is None else of_bytes(code)
    )
    for text in module.strings:
      paths = [pathlib.Path(text), module.folder / text]
      if files := [path for path in paths if os.path.isfile(path)]:
        found.setdefault(f"the file {text}", of_files(files[:1]))
        if not files[0].samefile(files[-1]):
          found[f"the file {text} beside {module.name}"] = of_files(files[1:])
  return found


def of_files(paths: Iterable[pathlib.Path]) -> str:
  """Returns a digest of files and whole folders, wherever they lie."""
  entries = list(itertools.islice(_entries(paths), _MAX_FILES + 1))
  if len(entries) > _MAX_FILES:
    return _UNREPEATABLE
  digest = hashlib.sha256()
  for name, path in entries:
    if not os.path.isfile(path):  # A pipe, a device, or nothing.
      return _UNREPEATABLE
    try:
      with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").digest()
    except OSError:
      return _UNREPEATABLE
    digest.update(os.fsencode(name) + b"\0" + content)
  return of_bytes(digest.digest())


def of_bytes(content: bytes) -> str:
  return DIGEST + hashlib.sha256(content).hexdigest()[:16]


def _strings(value: Any) -> Iterator[str]:
  if isinstance(value, str):
    yield value
  elif isinstance(value, Mapping | list | tuple):
    for item in value.values() if isinstance(value, Mapping) else value:
      yield from _strings(item)


def _paths(text: str) -> list[pathlib.Path]:
  """Returns what an argument names: a path, a pattern, or checkpoint files."""
  if not text or "\0" in text:
    return []
  text = os.path.expanduser(text)
  if os.path.exists(text):
    return [pathlib.Path(text)]
  found = glob.glob(f"{glob.escape(text)}.*")
  if not found and re.search(r"[/.]", text):
    found = glob.glob(text)
  return [pathlib.Path(each) for each in sorted(found)]


def _entries(
  paths: Iterable[pathlib.Path],
) -> Iterator[tuple[str, pathlib.Path]]:
  """Yields each file with its name inside the folder that was given, if any."""
  for path in paths:
    if not os.path.isdir(path):
      yield "", path
    for folder, children, names in os.walk(path, followlinks=True):
      children[:] = sorted(set(children) - {".git", "__pycache__"})
      for name in sorted(names):
        file = pathlib.Path(folder, name)
        yield file.relative_to(path).as_posix(), file
