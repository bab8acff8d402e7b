"""What a player observes in a state of an OpenSpiel game."""

from collections.abc import Iterator
import contextlib
from typing import Any

from dm_env import specs
import numpy as np
from open_spiel.python import observation as observation_lib
import pyspiel

from opre.core import errors
from opre.core import game as game_lib


class Observer:
  """Gives the observations that our policies get.

  A player sees its information state tensor, as `information_state`, or if the
  game has none its observation tensor, as `observation`. Both are flat. Its
  `action_mask` marks the legal actions, and is all true when it is not to move.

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
    return {self.name: tensor, game_lib.ACTION_MASK: mask}


@contextlib.contextmanager
def explaining_failure() -> Iterator[None]:
  """Reports what OpenSpiel raises as a `UserError`."""
  try:
    yield
  except pyspiel.SpielError as error:
    cause = " ".join(str(error).split()).rstrip(".")
    raise errors.UserError(f"OpenSpiel says: {cause:.300}.") from error
