"""Many states of an OpenSpiel game, stepped one after another."""

from collections.abc import Callable
import random

import numpy as np
import pyspiel

from opre.core import game as game_lib
from opre.core import seeding
from opre.environments import checks
from opre.environments import turns
from opre.environments.openspiel import states as states_lib

_CHANCE = int(pyspiel.PlayerId.CHANCE)
_TERMINAL = int(pyspiel.PlayerId.TERMINAL)
_NO_ACTION = (
  0  # What OpenSpiel takes for a player with no move at a joint node.
)


class Batch:
  """A `game.TurnBatch`, which plays the chance nodes itself.

  Attributes:
    states: Each game's `pyspiel.State`.
  """

  def __init__(
    self,
    spec: game_lib.GameSpec,
    build: Callable[[int], pyspiel.Game],
    num_games: int,
    seed: int,
  ):
    """Calls `build` once for each game, with a seed of that game's own."""
    checks.count(num_games)
    self.spec, self.num_games = spec, num_games
    seeds = [seeding.derive(seed, g) for g in range(num_games)]
    self._games = [build(each >> 32) for each in seeds]
    self._uniforms = [random.Random(each).random for each in seeds]
    self.states: list[pyspiel.State] = [None] * num_games
    self._movers = [_TERMINAL] * num_games
    self._observer = states_lib.Observer(self._games[0])
    kind = self._games[0].get_type()
    self._pays_midway = kind.reward_model == kind.RewardModel.REWARDS
    shape = (num_games, spec.num_players)
    self._turns = turns.Turns(shape)
    self._returns = np.zeros(shape)
    size = spec.observation[self._observer.name].shape
    self._tensors = np.zeros((*shape, *size), np.float32)
    self._mask = np.ones((*shape, spec.num_actions), bool)

  def advance(
    self,
    actions: np.ndarray,
    restart: np.ndarray,
    paused: np.ndarray | None = None,
  ) -> game_lib.BatchedTimeStep:
    """See `game.TurnBatch.advance`. Bad arguments leave each game as it was."""
    actions, restart = checks.step(self, actions, restart)
    with checks.naming(self.spec.name), states_lib.explaining_failure():
      acting = self._turns.acting(actions, restart, paused, self._mask)
      moving = acting.any(axis=1) | restart
      games = moving.nonzero()[0].tolist()
      self._move(games, np.where(acting, actions, _NO_ACTION), restart)
      self._observe(games)
      acts = self._find_legal(games)
    over = np.equal(self._movers, _TERMINAL)
    self._returns[restart] = 0
    reward = np.zeros(acts.shape, np.float32)
    paid = (moving if self._pays_midway else moving & over).nonzero()[0]
    if len(paid):
      returns = np.array([self.states[g].returns() for g in paid.tolist()])
      reward[paid], self._returns[paid] = returns - self._returns[paid], returns
    last = (moving & over)[:, None]
    return game_lib.BatchedTimeStep(
      step_type=self._turns.update(restart, paused, acts, last),
      reward=reward,
      discount=(~over[:, None]).repeat(acts.shape[1], 1).astype(np.float32),
      observation={
        self._observer.name: self._tensors.copy(),
        game_lib.ACTION_MASK: self._mask.copy(),
      },
      statistics=np.zeros((*acts.shape, 0), np.float32),
    )

  def _move(
    self, games: list[int], actions: np.ndarray, restart: np.ndarray
  ) -> None:
    """Plays each game's move, and then chance until a player is to move."""
    states, movers = self.states, self._movers
    chosen, restarts = actions.tolist(), restart.tolist()
    for g in games:
      state = states[g]
      if restarts[g]:
        state = states[g] = self._games[g].new_initial_state()
      elif movers[g] >= 0:
        state.apply_action(chosen[g][movers[g]])
      else:
        state.apply_actions(chosen[g])
      while (mover := state.current_player()) == _CHANCE:
        left = self._uniforms[g]()
        for outcome, probability in state.chance_outcomes():  # noqa: B007
          if (left := left - probability) < 0:
            break
        state.apply_action(outcome)
      movers[g] = mover

  def _observe(self, games: list[int]) -> None:
    """Reads every player's tensor, since critics see those not on the move."""
    source, players = self._observer.source, range(self.spec.num_players)
    fill, states, copies = source.set_from, self.states, []
    for g in games:
      for p in players:
        fill(states[g], p)
        copies.append(source.tensor.tobytes())
    flat = np.frombuffer(b"".join(copies), source.tensor.dtype)
    self._tensors[games] = flat.reshape(-1, *self._tensors.shape[1:])

  def _find_legal(self, games: list[int]) -> np.ndarray:
    """Updates the masks, and returns bool [G, P]: who is to move in `games`."""
    players, slots, counts, legal = self.spec.num_players, [], [], []
    for g in games:
      if (mover := self._movers[g]) == _TERMINAL:
        continue
      for p in (mover,) if mover >= 0 else range(players):
        if actions := self.states[g].legal_actions(p):
          slots.append(g * players + p)
          counts.append(len(actions))
          legal += actions
    at, acts = np.array(slots, int), np.zeros(self._mask.shape[:2], bool)
    acts.put(at, True)
    self._mask[games] = True
    self._mask[acts] = False
    self._mask.reshape(acts.size, -1)[at.repeat(counts), legal] = True
    return acts
