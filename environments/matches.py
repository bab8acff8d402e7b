"""One built-in game between named players, a step at a time, to be watched."""

from collections.abc import Iterator, Sequence

import numpy as np

from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.core import seeding
from opre.environments import rendering
from opre.environments.grid import grid_game


class Match:
  """One episode, whose whole state can be read after each step.

  Attributes:
    names: The players' names, by seat.
    frame: The latest step, as a batch of one game.
    scene: The state after that step.
    returns: [P], the rewards so far.
    states: Each player's recurrent state, as its policy last returned it.
  """

  def __init__(
    self, game: game_lib.Game, players: Sequence[policy.Player], seed: int
  ):
    self._games = drawable(game).batch(1, seed)
    seats = self._games.spec.num_players
    if len(players) != seats:
      raise errors.UserError(
        f"{game.spec.name} seats {seats} players, not {len(players)}."
      )
    self._players = players
    self._rng = np.random.default_rng(seeding.derive(seed, "match"))
    self.names = [player.name for player in players]
    self.states = [player.policy.initial_state(1) for player in players]
    self.returns = np.zeros(seats)
    self._advance([0] * seats, restart=True)

  @property
  def over(self) -> bool:
    return bool(self.frame.step_type[0, 0] >= game_lib.LAST)

  def step(self) -> None:
    """Asks each player for an action, and plays them."""
    actions, num_actions = [], self._games.spec.num_actions
    for p, player in enumerate(self._players):
      seen = self.frame.seen_by(np.array([p])), self.frame.step_type[:, p]
      (action,), self.states[p] = policy.act(
        player.policy,
        *seen,
        self.states[p],
        self._rng,
        num_actions,
        player.name,
      )
      actions.append(int(action))
    self._advance(actions, restart=False)

  def render(self) -> np.ndarray:
    """Returns a picture of this moment, with names and returns."""
    return rendering.render(self.scene, self.names, self.returns)

  def pictures(self) -> Iterator[np.ndarray]:
    """Plays to the end, and yields a picture of this and each later moment."""
    yield self.render()
    while not self.over:
      self.step()
      yield self.render()

  def _advance(self, actions: list[int], restart: bool) -> None:
    self.frame = self._games.advance(np.array([actions]), np.array([restart]))
    self.scene = self._games.scene()
    self.returns = self.returns + self.frame.reward[0]


def drawable(game: game_lib.Game) -> grid_game.GridGame:
  """Returns `game` if it is built in, since only those can be drawn."""
  if not isinstance(game, grid_game.GridGame):
    raise errors.UserError(
      f"Only the built-in games can be drawn, and {game.spec.name} is not one."
      " Score players in it with `opre evaluate`."
    )
  return game
