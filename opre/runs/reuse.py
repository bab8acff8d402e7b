"""The one rule for whether a kept result still stands, and `inputs.json`."""

from collections.abc import Iterable, Mapping
import pathlib
from typing import Any, NamedTuple

from opre.core import fingerprints
from opre.runs import versioned

FILE = "inputs.json"
UNCHECKED = (
  "kept without fingerprints, as opre 0.1.0 kept all results, so a change to "
  "the code, files or weights behind them would not show"
)

_VERSION = 1
_MAX_NAMED = 3


class Verdict(NamedTuple):
  """What to make of a kept result.

  Attributes:
    stale: Names what has changed. If it is empty, the result may be reused.
    unchecked: Whether it has no fingerprints, which its reuse must then say.
  """

  stale: str = ""
  unchecked: bool = False


def judge(
  kept: Mapping[str, Any] | None,
  now: Mapping[str, Any],
  recorded: Iterable[str] = (),
) -> Verdict:
  """Compares the inputs that a result recorded with today's.

  Args:
    kept: Its inputs, or None if it recorded none.
    now: The inputs that the same result would have today.
    recorded: The other results that it is made from, and that have a record of
      their own. They are newer than any result without one.
  """
  if kept is None:
    newer = next(iter(recorded), None)
    return Verdict(f"{newer} was made again") if newer else Verdict("", True)
  changes = [
    _change(name, kept.get(name), now.get(name))
    for name in {**now, **kept}
    if kept.get(name) != now.get(name)
  ]
  if rest := changes[_MAX_NAMED:]:
    changes[_MAX_NAMED:] = [f"{len(rest):,} more differ"]
  return Verdict("; ".join(changes))


def _change(name: str, before: Any, now: Any) -> str:
  texts = str(before), str(now)
  if any(text.startswith(fingerprints.UNKNOWN) for text in texts):
    return f"{name} cannot be fingerprinted"
  if any(text.startswith(fingerprints.DIGEST) for text in texts):
    return f"{name} {'can no longer be found' if now is None else 'changed'}"
  return f"{name} changed from {before!r:.40} to {now!r:.40}"


def read(folder: pathlib.Path) -> dict[str, fingerprints.Inputs]:
  """Returns the inputs of each result that `folder` has recorded."""
  path = folder / FILE
  if not path.exists():
    return {}
  return versioned.read(
    path,
    _VERSION,
    lambda inputs: {name: {**each} for name, each in inputs.items()},
    "is damaged, or is not opre's. Move it away, and the results beside it "
    "count as unchecked.",
  )


def record(
  folder: pathlib.Path, results: Mapping[str, fingerprints.Inputs]
) -> None:
  """Adds to what `read` returns. The caller holds the folder's lock."""
  inputs = {**read(folder), **results}
  versioned.write(folder / FILE, _VERSION, {"inputs": inputs})
