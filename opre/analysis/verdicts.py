"""Whether measurements bear a claim out, by rules that are fixed beforehand."""

from collections.abc import Iterable, Sequence

from opre.analysis import intervals

REPRODUCED, NOT_REPRODUCED = "reproduced", "not reproduced"
UNDECIDED = "undecided"

# One value for each independent run, or a fixed number to compare with.
Side = Sequence[float] | float


def exceeds(higher: Side, lower: Side) -> str:
  """Compares Student's 95% intervals. If they overlap, it is undecided."""
  first, second = _interval(higher), _interval(lower)
  if first is None or second is None:
    return UNDECIDED
  if first[0] > second[1]:
    return REPRODUCED
  return NOT_REPRODUCED if first[1] < second[0] else UNDECIDED


def every(verdicts: Iterable[str]) -> str:
  """Returns the verdict on a claim that needs all of its parts to hold."""
  found = set(verdicts)
  if NOT_REPRODUCED in found:
    return NOT_REPRODUCED
  return REPRODUCED if found == {REPRODUCED} else UNDECIDED


def _interval(side: Side) -> intervals.Interval | None:
  return (side, side) if isinstance(side, float) else intervals.student(side)
