"""OpenSpiel's games, named as `openspiel:NAME`. See docs/standard_games.md.

`load(spec)` gives the `pyspiel.Game` behind one, and `states.Observer` gives
what our policies observe in any of its states.
"""

from collections.abc import Mapping, Sequence
import dataclasses
import functools
import importlib
import importlib.util
import random
from typing import Any

import numpy as np

from opre.core import errors
from opre.core import game as game_lib
from opre.environments import checks

_SEEDS = ("rng_seed", "seed")


def make(name: str, /, **parameters: Any) -> game_lib.Game:
  """Returns the game `openspiel:NAME`, with OpenSpiel's own parameters.

  Raises:
    UserError: OpenSpiel is not installed, lacks the game or a parameter, or the
      game is of a kind that is not supported.
  """
  if importlib.util.find_spec("pyspiel") is None:
    raise errors.UserError(
      f"{name} needs the `openspiel` extra. In a checkout, use `uv run --locked"
      " --extra openspiel` or `pip install '.[openspiel]'`."
    )
  from opre.environments.openspiel import states

  with checks.naming(name), states.explaining_failure():
    game = _load(name, parameters)
    spec = game_lib.GameSpec(
      name=name,
      num_players=game.num_players(),
      num_actions=game.num_distinct_actions(),
      observation=states.Observer(game).spec,
      rules=dict(parameters),
      turn_based=True,
      roles=states.roles(game),
    )
    made = _Game(spec, _seed_parameter(game, parameters))
    actions = np.zeros((1, spec.num_players), int)
    made.batch(1, 0, tabulates=False).advance(actions, np.ones(1, bool))
  return made


def load(spec: game_lib.GameSpec) -> Any:
  """Returns the `pyspiel.Game` that `spec` describes."""
  if not spec.name.startswith(game_lib.OPENSPIEL):
    raise errors.UserError(f"{spec.name} is not one of OpenSpiel's games.")
  return _load(spec.name, spec.rules)


@dataclasses.dataclass(frozen=True)
class _Game:
  """A `game.Game`. With a `seed_parameter`, each copy has a game of its own."""

  spec: game_lib.GameSpec
  seed_parameter: str | None

  def batch(
    self, num_games: int, seed: int, tabulates: bool = True
  ) -> game_lib.GameBatch:
    """A small game is played from a table, unless that is turned off."""
    from opre.environments.openspiel import batches
    from opre.environments.openspiel import live
    from opre.environments.openspiel import tables

    name, rules = self.spec.name, self.spec.rules

    def build(generators: Sequence[random.Random]) -> batches.Walker:
      if key := self.seed_parameter:
        seeded = [{**rules, key: each.getrandbits(31)} for each in generators]
        return live.Walker([_load(name, each) for each in seeded], generators)
      if tabulates and self._table:
        return tables.Walker(self._table, generators)
      return live.Walker([load(self.spec)] * num_games, generators)

    return batches.Batch(self.spec, build, num_games, seed)

  @functools.cached_property
  def _table(self) -> Any:
    from opre.environments.openspiel import tables

    return tables.tabulate(load(self.spec))

  def __reduce__(self) -> tuple[Any, ...]:
    return _Game, (self.spec, self.seed_parameter)  # Without its table.


def _load(name: str, parameters: Mapping[str, Any]) -> Any:
  import pyspiel

  short = name.removeprefix(game_lib.OPENSPIEL)
  if "(" in short:
    raise errors.UserError(
      "Give the name alone, and each parameter as --set game.NAME=VALUE."
    )
  if short not in pyspiel.registered_names():
    importlib.import_module("open_spiel.python.games")  # It registers more.
  kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
  if short not in kinds:
    raise errors.unknown("OpenSpiel game", short, sorted(kinds))
  if kinds[short].dynamics == pyspiel.GameType.Dynamics.MEAN_FIELD:
    raise errors.UserError(
      "This is a mean-field game, in which a player meets a distribution and"
      " not other players."
    )
  defaults, given = kinds[short].parameter_specification, dict(parameters)
  for key, value in parameters.items():
    if key not in defaults:
      known = [f"game.{each}" for each in sorted(defaults)]
      raise errors.unknown("parameter", f"game.{key}", known)
    kind = type(defaults[key])
    if (kind, type(value)) in ((float, int), (str, int), (str, float)):
      given[key] = kind(value)
    elif kind in (bool, int, float, str) and type(value) is not kind:
      raise errors.UserError(
        f"game.{key} takes a value such as {defaults[key]!r}, not"
        f" {value!r:.60}."
      )
    elif not isinstance(value, bool | int | float | str | dict):
      raise errors.UserError(
        f'game.{key} takes a game, such as {{name="kuhn_poker"}}, not'
        f" {value!r:.60}."
      )
  return pyspiel.load_game(short, given)


def _seed_parameter(game: Any, parameters: Mapping[str, Any]) -> str | None:
  """Names the seed of a game that draws its own chance outcomes."""
  kind = game.get_type()
  if kind.chance_mode != kind.ChanceMode.SAMPLED_STOCHASTIC:
    return None
  name = next((x for x in _SEEDS if x in kind.parameter_specification), None)
  if name is None:
    raise errors.UserError(
      "It draws its own chance outcomes and takes no seed, so every copy of it"
      " would play the same episodes."
    )
  if name in parameters:
    raise checks.fixed_seed(name)
  return name
