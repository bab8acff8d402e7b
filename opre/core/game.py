"""What the play loop needs from a game.

Shapes, here and everywhere: T time, B batch, G games, P players, K options,
A actions.
"""

from collections.abc import Mapping, Sequence
import dataclasses
import functools
from typing import Any, NamedTuple, Protocol

from dm_env import specs
import numpy as np

# A player's step types. The first three are those of `dm_env.StepType`. IDLE
# marks a player that waits: for a new episode, or for its turn.
FIRST, MID, LAST, IDLE = 0, 1, 2, 3

# The observation, bool [A], that marks the legal actions if a game has one.
ACTION_MASK = "action_mask"

# The observation, if a game has it, that numbers a player's role: in the order
# in which `GameSpec.roles` first names each.
ROLE = "opre/role"

# The statistic, if a game has it, whose growth is added to the reward that
# members learn from. Scores never include it.
PSEUDO_REWARD = "pseudo_reward"

# What the names of OpenSpiel's games begin with.
OPENSPIEL = "openspiel:"

Observation = dict[str, np.ndarray]


@dataclasses.dataclass(frozen=True)
class GameSpec:
  """A game as one player meets it.

  Attributes:
    name: The name that `--game` takes.
    num_players: P, which may be 1.
    num_actions: A. Actions are the integers from 0 to A - 1.
    observation: One player's observation, by name. Networks follow these specs:
      integers with at most 64 values are codes (one-hot); uint8 arrays of rank
      3 with more are images; other integers are counts; floats are vectors.
    concealed: The spec of what the critic sees in hindsight, if that is not the
      other players' observations.
    statistics: The names of the figures in `BatchedTimeStep.statistics`.
    max_steps: The most steps in an episode, if known.
    rules: The game's settings as JSON values, from which it can be rebuilt.
    rules_version: Rises when the same settings come to mean another game.
    stock_rules: `rules` as they are when nothing is set; empty for a user's
      game.
    input_rules: The rules that fix what each part of an observation means. A
      network plays only under the values that it was trained on.
    exposed: If `world` conceals a global view, the spec as it was before.
    turn_based: Whether players act only on their turns. Its batches are then
      `TurnBatch`es.
    roles: A name for each player's part, which several may share; empty if all
      have the same.
    dropped: The names of the game's observations that nothing reads.
  """

  name: str
  num_players: int
  num_actions: int
  observation: Mapping[str, specs.Array]
  concealed: Mapping[str, specs.Array] | None = None
  statistics: tuple[str, ...] = ()
  max_steps: int | None = None
  rules: Mapping[str, Any] = dataclasses.field(default_factory=dict)
  rules_version: int = 1
  stock_rules: Mapping[str, Any] = dataclasses.field(default_factory=dict)
  input_rules: tuple[str, ...] = ()
  exposed: "GameSpec | None" = None
  turn_based: bool = False
  roles: tuple[str, ...] = ()
  dropped: tuple[str, ...] = ()


def role_spec(roles: Sequence[str]) -> specs.BoundedArray:
  return specs.BoundedArray((), np.int32, 0, len(set(roles)) - 1)


class BatchedTimeStep(NamedTuple):
  """A batch of games after one step. The caller owns the arrays.

  Attributes:
    step_type: int8 [G, P]. Each player gets FIRST, any number of MID, exactly
      one LAST, and then IDLE until the game restarts. A player that leaves
      early has its LAST before the others. A game is over once every player is
      LAST or IDLE. In a turn-based game FIRST and MID mark a player's own
      turns, and it is IDLE before and between them. One that never has a turn
      gets a LAST alone.
    reward: float32 [G, P], earned on the way here. It is 0 on FIRST and IDLE,
      except that a turn-based game may pay a player at any time up to its LAST.
    discount: float32 [G, P]; 0 on a LAST that is an ending, 1 on a cut-off.
    observation: Arrays [G, P, ...]. They are within spec for IDLE players too.
    statistics: float32 [G, P, len(spec.statistics)], for the episode so far.
    concealed: Arrays [G, P, ...] if `spec.concealed` is set, else None.
    exposed: The same step by `spec.exposed`, if that is set.
  """

  step_type: np.ndarray
  reward: np.ndarray
  discount: np.ndarray
  observation: Observation
  statistics: np.ndarray
  concealed: Observation | None = None
  exposed: "BatchedTimeStep | None" = None

  def seen_by(self, slot: np.ndarray) -> Observation:
    """Returns the observations [N, ...] of the players at `g * P + p`."""
    return {k: by_seat(array, slot) for k, array in self.observation.items()}

  def concealed_from(self, slot: np.ndarray) -> Observation:
    """Returns what their critics see in hindsight, as [N, others, ...]."""
    if self.concealed is not None:
      return {k: by_seat(x, slot[:, None]) for k, x in self.concealed.items()}
    players = self.step_type.shape[1]
    places = _opposite(*self.step_type.shape).take(slot, axis=0)
    return self.seen_by(places) if players > 1 else {}


@functools.lru_cache(8)
def _opposite(num_games: int, num_players: int) -> np.ndarray:
  """Returns [G x P, P - 1]: the slots of each slot's fellow players."""
  slot = np.arange(num_games * num_players)[:, None]
  seat, others = slot % num_players, np.arange(num_players - 1)
  return slot - seat + others + (others >= seat)


def by_seat(array: np.ndarray, slot: np.ndarray) -> np.ndarray:
  """Picks the rows `g * P + p` of an array [G, P, ...]."""
  rows = array.shape[0] * array.shape[1]
  return array.reshape(rows, *array.shape[2:]).take(slot, axis=0)


class GameBatch(Protocol):
  """G games that advance together. All are over until first restarted."""

  @property
  def spec(self) -> GameSpec: ...

  @property
  def num_games(self) -> int: ...

  def advance(
    self, actions: np.ndarray, restart: np.ndarray
  ) -> BatchedTimeStep:
    """Steps every game that is under way.

    Args:
      actions: Integers [G, P] in range. Those of players that were LAST or
        IDLE, and of games that restart, are ignored.
      restart: bool [G]. These games begin a new episode instead.
    """


class TurnBatch(GameBatch, Protocol):
  """The games of a turn-based game, any of which can wait for the others."""

  def advance(
    self,
    actions: np.ndarray,
    restart: np.ndarray,
    paused: np.ndarray | None = None,
  ) -> BatchedTimeStep:
    """As `GameBatch.advance`.

    Args:
      actions: Likewise.
      restart: Likewise.
      paused: bool [G], and false where `restart` is true. These games ignore
        their actions, and report their last step again with no reward.
    """


def close(games: GameBatch | None) -> None:
  """Releases what a batch holds, if it has a `close`. Most hold nothing."""
  if release := getattr(games, "close", None):
    release()


class Game(Protocol):
  """A game's rules, from which batches are made. It can be pickled."""

  @property
  def spec(self) -> GameSpec: ...

  def batch(self, num_games: int, seed: int) -> GameBatch:
    """Game g's episodes depend on `seed` and g, and not on `num_games`."""
