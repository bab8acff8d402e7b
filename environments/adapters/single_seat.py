"""One seat in each of G games, with opponents in the others."""

from collections.abc import Iterable
from typing import Any, NamedTuple, cast

import numpy as np
import tree

from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.core import seeding
from opre.core import world

_MAX_SKIPPED = 1000

Opponent = policy.Player | policy.Policy
Opponents = Opponent | Iterable[Opponent] | None


class View(NamedTuple):
  """The user's part of a batched time step, with no player axis."""

  step_type: np.ndarray
  reward: np.ndarray
  discount: np.ndarray
  observation: game_lib.Observation
  statistics: np.ndarray


def as_players(
  opponents: Opponents, spec: game_lib.GameSpec
) -> tuple[policy.Player, ...]:
  """Checks and names opponents. None stands for a uniformly random one."""
  if opponents is None:
    return (policy.Player("random", policy.RandomPolicy(spec)),)
  single = isinstance(opponents, str) or not isinstance(opponents, Iterable)
  given: Any = [opponents] if single or _is_policy(opponents) else opponents
  players = []
  for index, player in enumerate(given):
    if not isinstance(player, policy.Player):
      player = policy.Player(f"{type(player).__name__}_{index}", player)
    if not _is_policy(player.policy):
      raise errors.UserError(
        "An opponent must be an object with `initial_state` and `step`, not"
        f" {player.policy!r:.60}. opre.agents.players.load turns names into"
        " such objects."
      )
    players.append(player)
  if not players:
    raise errors.UserError("Give at least one opponent, or None for random.")
  return tuple(players)


def _is_policy(candidate: Any) -> bool:
  return not isinstance(candidate, type) and all(
    callable(getattr(candidate, name, None))
    for name in ("initial_state", "step")
  )


class SingleSeat:
  """G games seen from one seat each.

  From episode to episode the user takes each seat in turn, and each other seat
  goes to an opponent drawn uniformly. An episode ends when the user's player
  leaves, and the game restarts on the following step.

  An episode that is reset before its first step takes no turn. After a round of
  seats in which one was reset midway, the next round starts at a random seat,
  so that no pattern of resets keeps the whole episodes to one seat.

  In a turn-based game a step runs from one of the user's turns to the next, and
  has all the rewards between them. The first has those before it too. An
  episode in which the user never has a turn is skipped.

  Attributes:
    games: The games underneath.
    seat: [G], the user's seat in each game.
    drawn: [G, P - 1], the index of the opponent in each other seat, in order.
  """

  def __init__(
    self,
    game: game_lib.Game,
    opponents: tuple[policy.Player, ...],
    num_games: int,
    seed: int,
  ):
    self.games = game.batch(num_games, seed)
    self._spec = self.games.spec
    self._opponents = opponents
    self._rng = np.random.default_rng(seeding.derive(seed, "opponents"))
    players = self._spec.num_players
    self.seat = (np.arange(num_games) + self._rng.integers(players)) % players
    self._turns = np.full(num_games, -1)
    self._has_stepped = np.ones(num_games, bool)
    self._was_cut = np.zeros(num_games, bool)
    self._owed = np.zeros(num_games, np.float32)
    self.drawn = np.zeros((num_games, players - 1), int)
    # Rows are indices into arrays [G, P, ...] flattened to [G * P, ...].
    self._own_rows = np.zeros(num_games, int)
    self._other_rows = np.zeros_like(self.drawn)
    self._states = [
      player.policy.initial_state(self.drawn.size) if self.drawn.size else ()
      for player in opponents
    ]
    if len(opponents) > 1:  # Their rows are written in place.
      self._states = tree.map_structure(np.array, self._states)

  def reset(self) -> View:
    """Begins a new episode in every game. It must precede the first `step`."""
    shape = (len(self.seat), self._spec.num_players)
    if self._turns[0] >= 0:
      self._was_cut |= self._step_type[self._own_rows] == game_lib.MID
    return self._advance(np.zeros(shape, int), np.ones(shape[0], bool))

  def step(self, actions: Any) -> View:
    """Plays actions [G]. Bad ones leave games and opponents as they were."""
    own, spec = self._own_rows, self._spec
    actions = policy.checked_actions(
      actions, own.shape, spec.num_actions, spec.name
    )
    if (masks := self._frame.observation.get(game_lib.ACTION_MASK)) is not None:
      mask = game_lib.by_seat(masks, own)
      policy.check_legal(actions, mask, self._step_type[own], spec.name)
    joint = self._opposing(self._step_type)
    joint[own] = actions
    restart = self._step_type[own] == game_lib.LAST
    return self._advance(joint.reshape(len(restart), -1), restart)

  def concealed(self) -> game_lib.Observation:
    """Returns what a critic may see in hindsight, as [G, others, ...]."""
    return self._frame.concealed_from(self._own_rows)

  def _opposing(self, step_type: np.ndarray) -> np.ndarray:
    """Returns actions [G x P], with those of the opponents filled in."""
    joint = np.zeros(len(step_type), int)
    drawn, other_rows = self.drawn.ravel(), self._other_rows.ravel()
    for index in range(len(self._opponents)):
      slots = np.flatnonzero(drawn == index)
      rows = other_rows[slots]
      kinds = step_type[rows]
      if (kinds <= game_lib.MID).any() if self._spec.turn_based else len(rows):
        joint[rows] = self._act(index, slots, rows, kinds)
    return joint

  def _act(
    self, index: int, slots: np.ndarray, rows: np.ndarray, kinds: np.ndarray
  ) -> Any:
    """Calls one opponent, once, for all the seats that it holds."""
    player, whole = self._opponents[index], self._states[index]
    alone = len(self._opponents) == 1  # Then its state can be any object.
    actions, state = policy.act(
      player.policy,
      world.as_seen_by(player, self._frame).seen_by(rows),
      kinds,
      whole if alone else tree.map_structure(lambda x: x[slots], whole),
      self._rng,
      self._spec.num_actions,
      f"Opponent {player.name}",
      self._spec.turn_based,
    )
    self._states[index] = state if alone else _put(whole, slots, state)
    return actions

  def _advance(self, actions: np.ndarray, restart: np.ndarray) -> View:
    reward = self._take(self.games.advance(actions, restart), restart)
    self._has_stepped = ~restart
    if self._spec.turn_based:
      reward = self._await_turns(reward + self._owed * ~restart)
    frame, rows = self._frame, self._own_rows
    return View(
      self._step_type[rows],
      reward,
      frame.discount.take(rows),
      frame.seen_by(rows),
      game_lib.by_seat(frame.statistics, rows),
    )

  def _take(
    self, frame: game_lib.BatchedTimeStep, restart: np.ndarray
  ) -> np.ndarray:
    """Makes `frame` the latest step, and returns the user's rewards in it."""
    if restart.any():
      self._reseat(np.flatnonzero(restart))
    self._frame, self._step_type = frame, frame.step_type.ravel()
    return frame.reward.take(self._own_rows)

  def _await_turns(self, reward: np.ndarray) -> np.ndarray:
    """Plays on until the user is to act, or has left, in every game."""
    games, players = (
      cast(game_lib.TurnBatch, self.games),
      self._spec.num_players,
    )
    is_new, skipped = ~self._has_stepped, np.zeros(len(reward), int)
    while True:
      own = self._step_type[self._own_rows]
      restart = is_new & (own == game_lib.LAST)
      paused = (own != game_lib.IDLE) & ~restart
      if paused.all():
        break
      skipped += restart
      if skipped.max() > _MAX_SKIPPED:
        raise errors.UserError(
          f"{self._spec.name} gave the user no turn in {_MAX_SKIPPED} episodes."
        )
      # A seat is tried again, but not for ever: some never have a turn.
      self._has_stepped = restart & (skipped % (_MAX_SKIPPED // 20) == 0)
      still = (paused | restart).repeat(players)
      joint = self._opposing(np.where(still, game_lib.IDLE, self._step_type))
      frame = games.advance(joint.reshape(-1, players), restart, paused)
      reward = reward * ~restart + self._take(frame, restart)
    self._has_stepped, self._owed = ~is_new, reward * is_new
    return reward * ~is_new

  def _reseat(self, games: np.ndarray) -> None:
    players = self._spec.num_players
    moving = games[self._has_stepped[games]]
    self._turns[moving] += 1
    self.seat[moving] += 1
    if self._was_cut.any():
      anew = moving[
        self._was_cut[moving] & (self._turns[moving] % players == 0)
      ]
      self.seat[anew] = self._rng.integers(players, size=len(anew))
      self._was_cut[anew] = False
    seat = self.seat[games] = self.seat[games] % players
    others = np.arange(players - 1)
    others = others + (others >= seat[:, None])
    self._own_rows[games] = games * players + seat
    self._other_rows[games] = games[:, None] * players + others
    self.drawn[games] = self._rng.integers(
      len(self._opponents), size=others.shape
    )


def _put(
  state: policy.State, slots: np.ndarray, rows: policy.State
) -> policy.State:
  def put(array: np.ndarray, new: Any) -> np.ndarray:
    new = np.asarray(new)
    array = array.astype(new.dtype, copy=False)
    array[slots] = new
    return array

  return tree.map_structure(put, state, rows, check_types=False)
