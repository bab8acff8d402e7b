"""Settings that change as training goes on."""

from typing import Annotated, Any

import numpy as np
import pydantic

_Points = tuple[tuple[float, float], ...]


def _checked(value: Any, parse: pydantic.ValidatorFunctionWrapHandler) -> Any:
  if isinstance(value, bool):
    raise ValueError("give a number")
  try:
    schedule = parse(value)
  except pydantic.ValidationError:
    raise ValueError("give a number, or [[steps, value], ...]") from None
  points = schedule if isinstance(schedule, tuple) else ((0, schedule),)
  steps = [point[0] for point in points]
  if not points or steps != sorted(steps):
    raise ValueError("give [[steps, value], ...] with the steps in order")
  if min(map(min, points)) < 0:
    raise ValueError("it cannot be negative")
  return schedule


# A constant, or (steps, value) points joined by straight lines. The first value
# holds before the first point, and the last one after the last.
Schedule = Annotated[float | _Points, pydantic.WrapValidator(_checked)]


def at(schedule: Schedule, steps: int) -> float:
  """Returns a schedule's value once a member has learned from `steps`."""
  if not isinstance(schedule, tuple):
    return schedule
  knots, values = zip(*schedule, strict=True)
  return float(np.interp(steps, knots, values))
