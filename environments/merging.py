"""Makes one step type and discount for a game out of its players'."""

import numpy as np

from opre.core import game as game_lib
from opre.core import jit


@jit.cached
def merge(
  kinds: np.ndarray,
  discounts: np.ndarray,
  over: np.ndarray,
  step_type: np.ndarray,
  discount: np.ndarray,
) -> None:
  """Fills each game's step type and discount from its players' [G, P].

  `over` marks the games that have just restarted, and then those that ended.
  """
  for g in range(len(over)):
    first, ended, highest = over[g], True, np.float32(over[g])
    for p in range(kinds.shape[1]):
      ended &= kinds[g, p] >= game_lib.LAST
      if kinds[g, p] != game_lib.IDLE:
        highest = max(highest, discounts[g, p])
    kind = game_lib.LAST if ended else game_lib.MID
    step_type[g] = game_lib.FIRST if first else kind
    over[g], discount[g] = ended, highest
