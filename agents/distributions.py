"""The probabilities with which a player acts, given its own turns so far."""

import numpy as np

from opre.core import errors
from opre.core import game
from opre.core import policy

_METHOD = "action_probabilities"
_TOLERANCE = 1e-3


def check(player: policy.Player) -> None:
  """Refuses a player that does not say how its `step` chooses."""
  kind = type(player.policy)
  if not callable(getattr(player.policy, _METHOD, None)):
    raise errors.UserError(
      f"Player {player.name!r} only gives actions, so its probabilities cannot"
      f" be known. Give {kind.__name__} an `{_METHOD}` method."
    )
  for each in (player.policy, *kind.__mro__):
    own = getattr(each, "__dict__", {})
    if _METHOD in own:
      return
    if "step" in own:
      raise errors.UserError(
        f"Player {player.name!r} has a `step` of its own, which the"
        f" `{_METHOD}` that it takes from another class does not describe. Give"
        f" {kind.__name__} its own."
      )


def at_last_turn(
  player: policy.Player, observations: game.Observation, actions: np.ndarray
) -> np.ndarray:
  """Calls `policy.Explicit.action_probabilities`, and checks its answer.

  Args:
    player: One that `check` accepts.
    observations: Arrays [T, N, ...], with an action mask.
    actions: int [T - 1, N].

  Returns:
    float64 [N, A], whose rows sum to 1.
  """
  legal, source = observations[game.ACTION_MASK][-1], f"Player {player.name!r}"
  try:
    given = getattr(player.policy, _METHOD)(observations, actions)
  except errors.UserError as error:
    raise errors.UserError(f"{source}: {error}") from error
  try:
    found = np.array(given, np.float64)
  except (TypeError, ValueError):
    found = np.zeros(())
  if found.shape != legal.shape:
    raise errors.UserError(
      f"{source}: `{_METHOD}` must return numbers of shape {legal.shape}."
    )
  sums = found.sum(axis=1)
  if not ((found >= 0).all() and (abs(sums - 1) < _TOLERANCE).all()):
    raise errors.UserError(
      f"{source}: each row of `{_METHOD}` must sum to 1, with nothing negative."
    )
  if (found[~legal] > _TOLERANCE).any():
    raise errors.UserError(
      f"{source}: `{_METHOD}` gives a share to an action that"
      f" {game.ACTION_MASK!r} forbids."
    )
  found *= legal
  return found / found.sum(axis=1, keepdims=True)
