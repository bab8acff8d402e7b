"""Which files each result of a `transfer` run was made from.

The folder's `inputs.json` has the game's inputs, and for each result the digest
of each of its sources, by their paths within the folder.
"""

from collections.abc import Sequence
import pathlib

from opre.core import errors
from opre.core import fingerprints
from opre.core import narration
from opre.runs import reuse

_GAME = "game"


class Ledger:
  """Judges a folder's results. Only the holder of its lock may record any."""

  def __init__(self, folder: pathlib.Path):
    self._folder = folder
    self._kept = reuse.read(folder)
    self._digests: dict[pathlib.Path, str] = {}

  def hold_game(self, game: fingerprints.Inputs, is_new: bool) -> None:
    """Records a new run's game, and refuses to go on with another."""
    if is_new:
      self._record(_GAME, game)
    if stale := reuse.judge(self._kept.get(_GAME), game).stale:
      raise errors.UserError(
        f"{self._folder} holds a run with other inputs: {stale}. Restore them, "
        "or choose another --logdir."
      )

  def has(self, result: pathlib.Path) -> bool:
    return self._name(result) in self._kept

  def judge(
    self, result: pathlib.Path, sources: Sequence[pathlib.Path] | None = None
  ) -> reuse.Verdict:
    """A result is stale or unchecked if any of its sources is.

    Args:
      result: A file in the folder.
      sources: What it would be made from now. By default they are those that it
        recorded, and one that has been deleted since is taken as unchanged.
    """
    kept = self._kept.get(self._name(result))
    now = {}
    if sources is None:
      now = dict(kept or {})
      sources = [self._folder / name for name in now]
    now |= self._inputs([path for path in sources if path.exists()])
    verdict = reuse.judge(kept, now, (n for n in now if n in self._kept))
    verdicts = [verdict, *map(self.judge, sources)]
    return reuse.Verdict(
      next(filter(None, (each.stale for each in verdicts)), ""),
      any(each.unchecked for each in verdicts),
    )

  def begin(
    self, result: pathlib.Path, sources: Sequence[pathlib.Path]
  ) -> None:
    """Removes a result, and records what it is about to be made from.

    In this order, no kill can leave an old result under a new record.
    """
    result.unlink(missing_ok=True)
    self._digests.pop(result, None)
    self._record(self._name(result), self._inputs(sources))

  def stands(
    self, result: pathlib.Path, sources: Sequence[pathlib.Path]
  ) -> bool:
    """Returns whether `result` can be reused, and otherwise begins it."""
    if result.exists():
      if not (stale := self.judge(result, sources).stale):
        return True
      narration.say(f"Making {result} again, since {stale}.")
    self.begin(result, sources)
    return False

  def _record(self, name: str, inputs: fingerprints.Inputs) -> None:
    self._kept[name] = inputs
    reuse.record(self._folder, {name: inputs})

  def _inputs(self, sources: Sequence[pathlib.Path]) -> fingerprints.Inputs:
    for path in set(sources) - self._digests.keys():
      self._digests[path] = fingerprints.of_files([path])
    return {self._name(path): self._digests[path] for path in sources}

  def _name(self, path: pathlib.Path) -> str:
    return path.relative_to(self._folder).as_posix()
