"""One interface over the kinds of environment that users bring."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol

import dm_env
import pettingzoo

from opre.core import errors

CONCEALED, STATISTICS = "concealed", "statistics"

_ENVIRONMENTS = (dm_env.Environment, pettingzoo.ParallelEnv, pettingzoo.AECEnv)


class Report(NamedTuple):
  """What an environment said of one player, not yet checked or copied.

  One that `waits` is neither to act nor leaving, and has only an observation.
  """

  player: int
  observation: Any
  info: Mapping[str, Any]
  reward: Any = 0.0
  discount: float = 1.0
  last: bool = False
  waits: bool = False


class Player(NamedTuple):
  """One seat. `observation` is nested dicts and tuples of dm_env specs."""

  name: str
  num_actions: int
  observation: Any

  def is_like(self, other: "Player") -> bool:
    return self[1:] == other[1:]


class Source(Protocol):
  """One environment, with players and actions numbered from 0.

  A report holds the environment's own buffers, and so must be copied before the
  next is asked for.

  Attributes:
    env: The user's object.
    players: By seat.
    turn_based: As in `game.GameSpec`.
  """

  env: Any
  players: list[Player]
  turn_based: bool

  def reset(self, seed: int) -> Iterable[Report]:
    """Begins an episode, and reports on the players."""

  def step(self, actions: Mapping[int, int]) -> Iterable[Report]:
    """Takes the actions of all that are to act, and reports on the players."""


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
    " Ask for the game's discrete form, which in mpe2 is `--set"
    " game.continuous_actions=false`, or wrap it so that one integer picks the"
    " action."
  )
