"""Plays copies of a user's game briefly, to see that they are independent.

Scores treat the copies' episodes as separate samples of one game.
"""

from collections.abc import Callable, Iterator
import contextlib
import pickle
import random
from typing import Any

import numpy as np

from opre.core import errors
from opre.core import game
from opre.environments.external import batches

_EPISODES, _STEPS = 2, 32
# An unseeded game gives the same difference so often less than once in 10^6.
_REPEATS = 10
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)

_Make = Callable[[int], batches.Batch]


def check(make: _Make) -> None:
  """Refuses a game if its copies interfere, or draw the same random numbers.

  Args:
    make: Returns a batch of so many copies, always with the same seed.
  """
  alone, together = _trace(make, 1), _trace(make, 2)
  # Copies may share the global generators, which then explain any difference.
  if alone[0] == together[0] or alone[1] != together[1]:
    return
  if all(
    (_trace(make, 1), _trace(make, 2)) == (alone, together)
    for _ in range(_REPEATS)
  ):
    raise errors.UserError(
      "A copy of it plays differently when a second copy plays too, so they"
      " share something, such as a class attribute or a global. Keep all that"
      " changes in the object that each call builds."
    )


def _trace(make: _Make, num_games: int) -> tuple[list[bytes], bytes]:
  """Returns all that the first copy reported, and the global random state."""
  reported: list[bytes] = []
  states = []
  with contextlib.closing(make(num_games)) as batch:
    for _ in range(_EPISODES):
      reported += map(_first_game, _episode(batch))
      states.append(_common_random_states(batch))
  if any(
    states[-1].get(key, state) != state for key, state in states[0].items()
  ):
    raise errors.UserError(
      "Every copy of it draws the same random numbers, and so would play the"
      " same episodes. Seed its generator from a parameter of your function"
      " named `seed`, or from the `seed` of a PettingZoo `reset`."
    )
  return reported, pickle.dumps((random.getstate(), np.random.get_state()))


def _episode(batch: batches.Batch) -> Iterator[game.BatchedTimeStep]:
  for step in range(_STEPS):
    frame = batch.advance(
      batch.first_legal(), np.full(batch.num_games, step == 0)
    )
    yield frame
    if frame.step_type[0].min() >= game.LAST:
      return


def _first_game(frame: game.BatchedTimeStep) -> bytes:
  arrays = (frame.step_type, frame.reward, *frame.observation.values())
  return b"".join(array[0].tobytes() for array in arrays)


def _common_random_states(batch: batches.Batch) -> dict[Any, bytes]:
  """Returns the states in which the first two copies' own generators agree."""
  if batch.num_games < 2:
    return {}
  first, second = (
    {
      (depth, name): value
      for depth, env in enumerate(layers)
      for name, value in vars(env).items()
      if isinstance(value, _GENERATORS)
      and not isinstance(value, random.SystemRandom)
    }
    for layers in batch.layers[:2]
  )
  return {
    key: state
    for key in first.keys() & second.keys()
    if first[key] is not second[key]
    and (state := pickle.dumps(first[key])) == pickle.dumps(second[key])
  }
