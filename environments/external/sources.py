"""One interface over the kinds of environment that users bring."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import dm_env
import pettingzoo

from opre.core import errors

_ENVIRONMENTS = (dm_env.Environment, pettingzoo.ParallelEnv, pettingzoo.AECEnv)


class Report(NamedTuple):
  """What an environment said of one player, not yet checked or copied."""

  player: int
  observation: Any
  info: Mapping[str, Any]
  reward: Any = 0.0
  discount: float = 1.0
  last: bool = False


class Source(Protocol):
  """One environment, with players and actions numbered from 0.

  Attributes:
    env: The user's object.
    num_players: P.
    num_actions: A.
    observation_spec: One player's, as nested dicts and tuples of dm_env specs.
  """

  env: Any
  num_players: int
  num_actions: int
  observation_spec: Any

  def reset(self, seed: int) -> dict[int, Report]:
    """Begins an episode, and reports on every player."""

  def step(self, actions: Mapping[int, int]) -> dict[int, Report]:
    """Takes the actions of the players still in, and reports on each."""


def shared(what: str, by_player: Sequence[Any]) -> Any:
  """Returns the space or spec that all players must have in common."""
  for player, item in enumerate(by_player):
    if item != by_player[0]:
      raise errors.UserError(
        f"Any member can take any seat, so all players need the same {what},"
        f" but player 0 has {by_player[0]!r:.100} and player {player} has"
        f" {item!r:.100}. Pad them to one size."
      )
  return by_player[0]


def layers(env: Any) -> list[Any]:
  """Returns an environment, and all that it wraps."""
  found = [env]
  for each in found:
    for value in vars(each).values():
      if isinstance(value, _ENVIRONMENTS) and id(value) not in map(id, found):
        found.append(value)
  return found


def came_back(player: Any, sign: str) -> errors.UserError:
  return errors.UserError(
    f"Player {player!r} has left the episode, but {sign}. Leaving is for good:"
    " keep a player in the game, with its actions ignored, for as long as it"
    " may come back or be paid."
  )


def not_discrete(actions: Any) -> errors.UserError:
  return errors.UserError(
    f"Each player's action must be one discrete choice, not {actions!r:.100}."
    " Wrap the game so that one integer picks the action."
  )
