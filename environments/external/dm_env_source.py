"""Reads a dm_env environment with one player or several."""

from collections.abc import Mapping, Sequence
from typing import Any

import dm_env
from dm_env import specs
import numpy as np
import tree

from opre.core import errors
from opre.environments.external import sources


class DmEnvSource:
  """A `sources.Source`. The action spec tells how players are laid out.

  A list of specs means that observations are lists too, with an item for each
  player. Shape [P] means that every array has a leading player axis. A scalar
  means an ordinary environment for one player.
  """

  turn_based = False

  def __init__(self, env: dm_env.Environment, names: Sequence[str] = ()):
    """Takes the players' `names`, if they have any."""
    self.env = env
    action, observation = env.action_spec(), env.observation_spec()
    self._listed = isinstance(action, list | tuple) and bool(action)
    self._stacked = isinstance(action, specs.Array) and len(action.shape) == 1
    actions = action if self._listed else [action]
    if not all(map(_is_bounded_integer, actions)):
      raise sources.not_discrete(action)
    self.num_players = action.shape[0] if self._stacked else len(actions)
    seats, observations = range(self.num_players), [observation]
    if self._stacked:
      actions = self._unstack_spec(action)
      observations = [
        tree.map_structure(lambda x, p=p: self._unstack_spec(x)[p], observation)
        for p in seats
      ]
    if any(each.shape for each in actions):
      raise sources.not_discrete(action)
    if self._listed:
      observations = self._items(observation)
    self._firsts = [int(each.minimum) for each in actions]
    self._dtypes = [each.dtype.type for each in actions]
    self.players = [
      sources.Player(
        names[p] if names else f"player_{p}",
        int(actions[p].maximum) - self._firsts[p] + 1,
        observations[p],
      )
      for p in seats
    ]

  def reset(self, seed: int) -> list[sources.Report]:
    del seed  # A dm_env is seeded when it is built.
    observations = self._observations(self.env.reset())
    return [sources.Report(p, seen, {}) for p, seen in enumerate(observations)]

  def step(self, actions: Mapping[int, int]) -> list[sources.Report]:
    joint = [
      self._dtypes[player](first + actions.get(player, 0))
      for player, first in enumerate(self._firsts)
    ]
    if self._listed:
      timestep = self.env.step(joint)
    else:
      timestep = self.env.step(np.array(joint) if self._stacked else joint[0])
    observations = self._observations(timestep)
    rewards = self._by_player("reward", timestep.reward)
    discounts = self._by_player("discount", timestep.discount)
    if not all(0 <= discount <= 1 for discount in discounts):
      raise errors.UserError(
        f"Discounts must be from 0 to 1, not {timestep.discount}."
      )
    # The step type is shared, so a player leaves by a discount of its own.
    can_leave = np.size(timestep.discount) > 1
    if timestep.first() or (
      can_leave and timestep.mid() and not any(discounts)
    ):
      raise errors.UserError(
        "An episode ended, by a restart or with a discount of 0 for every"
        " player, on a step that is not LAST. End each one with a LAST step."
      )
    for player in range(self.num_players):
      if player not in actions and rewards[player]:
        raise sources.came_back(player, f"is paid {rewards[player]:g}")
      if player not in actions and discounts[player] and timestep.mid():
        raise sources.came_back(player, "its discount is no longer 0")
    return [
      sources.Report(
        player,
        observations[player],
        {},
        rewards[player],
        discounts[player],
        last=timestep.last() or (can_leave and discounts[player] == 0),
      )
      for player in actions
    ]

  def _observations(self, timestep: Any) -> list[Any]:
    if not isinstance(timestep, dm_env.TimeStep):
      raise errors.UserError(
        "`reset` and `step` must return a dm_env.TimeStep, not a"
        f" {type(timestep).__name__}."
      )
    if self._listed:
      return self._items(timestep.observation)
    if self._stacked:
      return self._unstack(self.players[0].observation, timestep.observation)
    return [timestep.observation]

  def _items(self, observation: Any) -> list[Any]:
    if (
      not isinstance(observation, list | tuple)
      or len(observation) != self.num_players
    ):
      raise errors.UserError(
        "The action spec is a list, so observations and their spec must be"
        f" lists too, with an item for each of the {self.num_players} players."
      )
    return list(observation)

  def _unstack(self, spec: Any, value: Any) -> list[Any]:
    """Splits arrays by player, and leaves other faults to `layouts`."""
    players = range(self.num_players)
    if isinstance(spec, Mapping) and isinstance(value, Mapping):
      parts = {k: self._unstack(spec[k], value[k]) for k in spec if k in value}
      return [{k: part[p] for k, part in parts.items()} for p in players]
    if isinstance(spec, list | tuple) and isinstance(value, list | tuple):
      items = [self._unstack(*pair) for pair in zip(spec, value, strict=False)]
      return [[item[p] for item in items] for p in players]
    try:
      if len(value) == self.num_players and not isinstance(value, Mapping):
        return list(value)
    except TypeError:
      pass
    raise self._no_player_axis(value)

  def _unstack_spec(self, spec: Any) -> list[specs.Array]:
    if getattr(spec, "shape", ())[:1] != (self.num_players,):
      raise self._no_player_axis(spec)
    if not isinstance(spec, specs.BoundedArray):
      return [specs.Array(spec.shape[1:], spec.dtype)] * self.num_players
    return [
      specs.BoundedArray(spec.shape[1:], spec.dtype, low, high)
      for low, high in zip(
        np.broadcast_to(spec.minimum, spec.shape),
        np.broadcast_to(spec.maximum, spec.shape),
        strict=True,
      )
    ]

  def _no_player_axis(self, found: Any) -> errors.UserError:
    return errors.UserError(
      f"The action spec is for {self.num_players} players, so every observation"
      f" needs a leading axis of that length, unlike {found!r:.100}."
    )

  def _by_player(self, what: str, value: Any) -> list[float]:
    try:
      if value is not None:
        array = np.asarray(value, float)
        return np.broadcast_to(array, (self.num_players,)).tolist()
    except (TypeError, ValueError):
      pass
    raise errors.UserError(
      f"The {what} must be one number, or one for each of the"
      f" {self.num_players} players, not {value!r:.100}."
    )


def _is_bounded_integer(spec: Any) -> bool:
  return isinstance(spec, specs.BoundedArray) and spec.dtype.kind in "iu"
