"""A learner's own counts, which it also adds to an Acme counter."""

from collections.abc import Mapping

from acme.utils import counting

_NAMES = ("steps", "updates")


class Counts(counting.Counter):
  """Counts one learner's steps and updates, and passes each increment on.

  Schedules read these and not the user's counter, which may rename its counts,
  lag behind its parent, or be shared with a loop that also counts `steps`.
  """

  def __init__(self, counter: counting.Counter | None):
    super().__init__()
    self._theirs = counter or counting.Counter()
    self.increment(**dict.fromkeys(_NAMES, 0))

  def increment(self, **counts: counting.Number) -> dict[str, counting.Number]:
    self._theirs.increment(**counts)
    return super().increment(**counts)

  def reported(self) -> dict[str, counting.Number]:
    """Returns all that the user's counter knows, under its names."""
    return self._theirs.get_counts()

  def resume(self, saved: Mapping[str, int]) -> None:
    """Goes on from saved counts, and counts nothing twice.

    The user's counter may be in the same checkpoint, and be restored before or
    after this. So it is only raised to these counts, and not at all if it has a
    parent, whose restored totals it would add to.

    Args:
      saved: Has `steps` and `updates`.
    """
    own, theirs = self.get_counts(), self._theirs.save()
    super().increment(**{name: saved[name] - own[name] for name in _NAMES})
    if not theirs["cache"]:  # Which holds a parent's counts.
      short = {n: saved[n] - theirs["counts"].get(n, 0) for n in _NAMES}
      self._theirs.increment(**{n: max(x, 0) for n, x in short.items()})


def of(counter: counting.Counter | None) -> Counts:
  """Returns counts that feed `counter`. Learners that share some keep them."""
  return counter if isinstance(counter, Counts) else Counts(counter)
