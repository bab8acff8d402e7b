"""Our players as OpenSpiel's policies, and their NashConv by its code."""

from typing import Any

import numpy as np
from open_spiel.python import policy as policy_lib
from open_spiel.python.algorithms import exploitability
import pyspiel

from opre.agents import distributions
from opre.core import game as game_lib
from opre.core import policy
from opre.environments.openspiel import states
from opre.experiments.evaluation import decisions as decisions_lib


class Replayed(policy_lib.Policy):
  """A player in every seat. It is shown its own turns again for each answer."""

  def __init__(self, game: pyspiel.Game, player: policy.Player):
    super().__init__(game, list(range(game.num_players())))
    self._player, self._observer = player, states.Observer(game)

  def action_probabilities(
    self, state: pyspiel.State, player_id: int | None = None
  ) -> dict[int, float]:
    """Returns the probability of each legal action."""
    seat = state.current_player() if player_id is None else player_id
    if seat not in decisions_lib.movers(state):
      if seat < 0:
        raise ValueError("No one player is to move here: give `player_id`.")
      return {}
    turns, actions = self._turns_before(state, seat)
    turns.append(self._observer.observe(state, seat))
    seen = {k: np.array([x[k] for x in turns])[:, None] for k in turns[0]}
    found = distributions.at_last_turn(
      self._player, seen, np.array(actions, np.int32)[:, None]
    )
    return {a: float(found[0, a]) for a in state.legal_actions(seat)}

  def _turns_before(
    self, state: pyspiel.State, seat: int
  ) -> tuple[list[game_lib.Observation], list[int]]:
    turns, actions, history = [], [], state.history()
    replay = self.game.new_initial_state()
    while (done := len(replay.history())) < len(history):
      is_joint = replay.is_simultaneous_node()
      if seat in decisions_lib.movers(replay):
        turns.append(self._observer.observe(replay, seat))
        actions.append(history[done + seat * is_joint])
      if is_joint:
        replay.apply_actions(history[done : done + replay.num_players()])
      else:
        replay.apply_action(history[done])
    return turns, actions


class _Tabulated(policy_lib.Policy):
  """The same, for all of a small game's decisions at once.

  Attributes:
    table: Pairs of a legal action and its probability, for each decision.
  """

  def __init__(self, decisions: decisions_lib.Decisions, player: policy.Player):
    super().__init__(decisions.game, list(range(decisions.game.num_players())))
    legal = decisions.observation[game_lib.ACTION_MASK]
    found = np.zeros(legal.shape)
    for rows, seen, actions in decisions.histories():
      found[rows] = distributions.at_last_turn(player, seen, actions)
    self.table = {
      key: [(a, row[a]) for a, allowed in enumerate(mask) if allowed]
      for key, row, mask in zip(
        decisions.keys, found.tolist(), legal.tolist(), strict=True
      )
    }

  def action_probabilities(
    self, state: pyspiel.State, player_id: int | None = None
  ) -> dict[int, float]:
    seat = state.current_player() if player_id is None else player_id
    key = seat, state.information_state_string(seat)
    return dict(self.table.get(key, [(0, 1.0)]))  # It may sit a joint move out.


def nash_conv(
  decisions: decisions_lib.Decisions, player: policy.Player
) -> float:
  """Returns what the seats would gain, in sum, each by its best response."""
  game, tabulated = decisions.game, _Tabulated(decisions, player)
  by_name: dict[str, Any] = {k[1]: x for k, x in tabulated.table.items()}
  is_sequential = (
    game.get_type().dynamics == pyspiel.GameType.Dynamics.SEQUENTIAL
  )
  # The C++ version is much faster, but knows a state by its name alone.
  if is_sequential and len(by_name) == len(tabulated.table):
    return pyspiel.nash_conv(game, by_name)
  return float(exploitability.nash_conv(game, tabulated))
