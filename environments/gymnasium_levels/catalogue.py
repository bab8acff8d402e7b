"""Reads and checks what `--levels=package.module:name` names."""

from collections.abc import Callable, Mapping
import contextlib
import re
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from opre.core import errors
from opre.core import imports
from opre.core import transfer

_NAME = re.compile(r"[\w-]{1,60}\.[\w-]{1,60}")  # It also names files.
_MAX_ZONES = 64  # A network reads an integer with more values as a count.
_MAX_LEVELS = 4096


class Interface(NamedTuple):
  """What all levels share, since one network plays them."""

  actions: int
  channels: int


class Catalogue:
  """A user's levels.

  Attributes:
    reference: What the user typed.
    split: Their names, by set.
  """

  def __init__(self, reference: str):
    self.reference = reference
    sets = imports.load(reference)
    if not isinstance(sets, Mapping) or not all(
      isinstance(each, Mapping) for each in sets.values()
    ):
      raise self._error(
        'it must be a dict such as {"train": {"cave.1": make}, "validation": '
        '..., "test": ...}, where each `make` builds a Gymnasium environment'
      )
    for key in sets.keys() - set(transfer.Split._fields):
      raise errors.unknown("set of levels", str(key), transfer.Split._fields)
    self.split = transfer.Split(
      *(tuple(sets.get(key, ())) for key in transfer.Split._fields)
    )
    self._makers: dict[str, Callable[[], Any]] = {
      name: make for each in sets.values() for name, make in each.items()
    }
    self._check_names()

  def build(self, name: str) -> gymnasium.Env:
    if not callable(make := self._makers[name]):
      raise self._error(
        f"{name} must be a function that builds an environment, because a "
        "level is played in several copies"
      )
    try:
      env = make()
    except Exception as error:
      cause = f"{type(error).__name__}: {error}"
      raise self._error(f"building {name} raised {cause}") from error
    if not isinstance(env, gymnasium.Env):
      raise self._error(f"{name} gave {env!r:.60}, and no gymnasium.Env")
    return env

  def interface(self, name: str) -> Interface:
    with contextlib.closing(self.build(name)) as env:
      return self._interface_of(name, env)

  def _interface_of(self, name: str, env: gymnasium.Env) -> Interface:
    seen, actions = env.observation_space, env.action_space
    if not isinstance(actions, gymnasium.spaces.Discrete) or actions.start:
      raise self._error(
        f"{name} has the actions {actions}, and needs Discrete ones from 0"
      )
    shape = seen.shape or ()
    if seen.dtype != np.uint8 or len(shape) not in (2, 3):
      raise self._error(
        f"{name} observes {seen!s:.80}, and needs a uint8 image: [height, "
        "width] or [height, width, channels]"
      )
    return Interface(int(actions.n), shape[2] if shape[2:] else 1)

  def check(self) -> None:
    """Builds every level, so that none fails after hours of training."""
    first = next(iter(self._makers))
    shared = self.interface(first)
    for name in self._makers:
      with (
        contextlib.closing(self.build(name)) as one,
        contextlib.closing(self.build(name)) as other,
      ):
        if one.unwrapped is other.unwrapped:
          raise self._error(f"{name} gives the same environment in every call")
        own = self._interface_of(name, one)
      if own != shared:
        raise self._error(
          f"{name} has {own.actions} actions and {own.channels} channels, but "
          f"{first} has {shared.actions} and {shared.channels}"
        )

  def _check_names(self) -> None:
    split, seen = self.split, set()
    for key in ("train", "validation", "test"):
      if not getattr(split, key):
        raise self._error(f"it has no {key} levels")
    for name in (name for names in split for name in names):
      if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise self._error(
          f"{name!r:.60} must be a zone, a full stop and an act, such as "
          "cave.1, in letters, digits, - and _"
        )
      if name.casefold() in seen:
        raise self._error(f"two levels are named {name}")
      seen.add(name.casefold())
    zones = set(split.zones)
    if len(zones) > _MAX_ZONES or len(seen) > _MAX_LEVELS:
      raise self._error(
        f"there may be {_MAX_ZONES} zones in training, and {_MAX_LEVELS:,} "
        "levels in all"
      )
    for name in split.test + split.unseen:
      fitting = "test" if transfer.zone(name) in zones else "unseen"
      if name not in getattr(split, fitting):
        has = "has" if fitting == "test" else "has no"
        raise self._error(
          f"{name} belongs in {fitting}, since its zone {has} training levels"
        )

  def _error(self, text: str) -> errors.UserError:
    return errors.UserError(f"Levels {self.reference}: {text}.")
