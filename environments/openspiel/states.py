"""What a player observes in a state of an OpenSpiel game."""

from collections.abc import Iterator, Sequence
import contextlib
from typing import Any, NamedTuple

from dm_env import specs
import numpy as np
from open_spiel.python import observation as observation_lib
import pyspiel

from opre.core import errors
from opre.core import game as game_lib

_TERMINAL = int(pyspiel.PlayerId.TERMINAL)


class Observer:
  """Gives the observations that our policies get.

  A player sees its information state tensor, as `information_state`, or if the
  game has none its observation tensor, as `observation`. Both are flat. Its
  `action_mask` marks the legal actions, and is all true when it is not to move.
  `game.ROLE` is its seat, unless the tensor has a part that says so.

  Attributes:
    name: The key of the tensor.
    spec: For `game.GameSpec.observation`.
    source: OpenSpiel's own observer, which fills one buffer again and again.
  """

  def __init__(self, game: pyspiel.Game):
    kind, recall = game.get_type(), None
    if kind.provides_information_state_tensor:
      self.name = "information_state"
      recall = observation_lib.INFO_STATE_OBS_TYPE
    elif kind.provides_observation_tensor:
      self.name = "observation"
    else:
      raise errors.UserError(
        "OpenSpiel has neither an information state tensor nor an observation"
        " tensor for it, so a network would have nothing to read."
      )
    self.source: Any = observation_lib.make_observation(game, recall)
    if getattr(self.source, "tensor", None) is None:
      raise errors.UserError(
        f"OpenSpiel does not implement its {self.name} tensor, so a network"
        " would have nothing to read."
      )
    self.spec = {
      self.name: specs.Array((self.source.tensor.size,), np.float32),
      game_lib.ACTION_MASK: specs.Array((game.num_distinct_actions(),), bool),
    }
    if game.num_players() > 1 and "player" not in self.source.dict:
      self.spec[game_lib.ROLE] = game_lib.role_spec(roles(game))

  def observe(self, state: pyspiel.State, player: int) -> game_lib.Observation:
    """Returns one player's observation, with no seat axis.

    A policy is shown one on each of its own turns and at no other time, with
    `first` true on the first turn of an episode.
    """
    self.source.set_from(state, player)
    mask = np.zeros(self.spec[game_lib.ACTION_MASK].shape, bool)
    is_moving = state.current_player() == player or state.is_simultaneous_node()
    mask[is_moving and state.legal_actions(player) or slice(None)] = True
    tensor = np.array(self.source.tensor, np.float32).ravel()
    seen = {self.name: tensor, game_lib.ACTION_MASK: mask}
    if game_lib.ROLE in self.spec:
      seen[game_lib.ROLE] = np.array(player, np.int32)
    return seen


def roles(game: pyspiel.Game) -> tuple[str, ...]:
  """Each seat is a role, in a game that has several."""
  count = game.num_players()
  return tuple(f"player_{p}" for p in range(count)) if count > 1 else ()


class Positions(NamedTuple):
  """What the players have in N states.

  Attributes:
    observation: Arrays [N, P, ...], as `Observer.observe` gives them.
    acts: bool [N, P], who is to move.
    over: bool [N, P], the same for all players.
    returns: float64 [N, P], so far.
  """

  observation: game_lib.Observation
  acts: np.ndarray
  over: np.ndarray
  returns: np.ndarray


class Reader:
  """Keeps the `positions` of N states, which it reads many at a time."""

  def __init__(self, game: pyspiel.Game, num_states: int):
    self._observer, kind = Observer(game), game.get_type()
    self._pays_midway = kind.reward_model == kind.RewardModel.REWARDS
    shape = (num_states, game.num_players())
    observation = {
      name: np.zeros((*shape, *spec.shape), spec.dtype)
      for name, spec in self._observer.spec.items()
    }
    observation[game_lib.ACTION_MASK][:] = True
    if game_lib.ROLE in observation:
      observation[game_lib.ROLE][:] = range(shape[1])
    acts, over = np.zeros((2, *shape), bool)
    self.positions = Positions(observation, acts, over, np.zeros(shape))

  def read(
    self,
    states: Sequence[pyspiel.State],
    movers: Sequence[int],
    indices: list[int],
  ) -> None:
    """Reads the states at `indices`. `movers` are their `current_player`s."""
    observation, acts, over, returns = self.positions
    source, players = self._observer.source, range(acts.shape[1])
    copies, ended, slots, counts, legal = [], [], [], [], []
    for n in indices:
      state, mover = states[n], movers[n]
      for p in players:  # Critics see those that are not to move.
        source.set_from(state, p)
        copies.append(source.tensor.tobytes())
      if mover == _TERMINAL:
        ended.append(n)
        continue
      for p in (mover,) if mover >= 0 else players:
        if actions := state.legal_actions(p):
          slots.append(n * len(players) + p)
          counts.append(len(actions))
          legal += actions
    rows, at = np.array(indices, int), np.array(slots, int)
    tensors = observation[self._observer.name]
    flat = np.frombuffer(b"".join(copies), source.tensor.dtype)
    tensors[rows] = flat.reshape(-1, *tensors.shape[1:])
    mask = observation[game_lib.ACTION_MASK]
    mask[rows], acts[rows], over[rows], returns[rows] = True, False, False, 0
    by_slot = mask.reshape(acts.size, -1)
    by_slot[at], acts.flat[at], over[ended] = False, True, True
    by_slot[at.repeat(counts), legal] = True
    if paid := indices if self._pays_midway else ended:
      returns[paid] = [states[n].returns() for n in paid]


@contextlib.contextmanager
def explaining_failure() -> Iterator[None]:
  """Reports what OpenSpiel raises as a `UserError`."""
  try:
    yield
  except pyspiel.SpielError as error:
    cause = " ".join(str(error).split()).rstrip(".")
    raise errors.UserError(f"OpenSpiel says: {cause:.300}.") from error
