"""Users' own games, named as `package.module:name`. See docs/own_games.md."""

from collections.abc import Callable, Collection, Iterator, Mapping
import contextlib
import copy
import dataclasses
import functools
import inspect
import json
import traceback
from typing import Any

import dm_env
import pettingzoo

from opre.core import errors
from opre.core import game
from opre.core import imports
from opre.core import world
from opre.environments import checks
from opre.environments.external import aec_source
from opre.environments.external import batches
from opre.environments.external import dm_env_source
from opre.environments.external import layouts
from opre.environments.external import meltingpot_source
from opre.environments.external import pettingzoo_source
from opre.environments.external import selection as selection_lib
from opre.environments.external import sources
from opre.environments.external import trial


def make(reference: str, /, **arguments: Any) -> game.Game:
  """Returns the game that a user's function or class builds.

  A few copies are built and played briefly, so that mistakes show at once.

  Args:
    reference: `package.module:name` of a callable that returns a
      `dm_env.Environment` or a PettingZoo environment, with discrete actions.
      Or `meltingpot:NAME`, for a substrate.
    **arguments: JSON values for the callable, and `observations`: lists of
      names under `observed`, `concealed` and `dropped`.

  Raises:
    UserError: The game cannot be built, or is of a kind that is not supported.
  """
  if not imports.is_reference(reference):
    raise errors.UserError(
      f"{reference!r} does not name a game: write package.module:name, with no"
      " folder and no `.py`."
    )
  with checks.naming(reference), _explaining_failure(arguments):
    selection, own = selection_lib.split(arguments, _parameters(reference))
    rules = _as_json(own) | selection_lib.rules(selection)
    source = _build(reference, own, seed=0)
    with contextlib.closing(source.env):
      infos = (x.info for x in source.reset(seed=0) if not (x.last or x.waits))
      layout = layouts.Layout(source, next(infos, {}), selection)
    spec = game.GameSpec(
      name=reference,
      num_players=len(source.players),
      num_actions=layout.num_actions,
      observation=layout.observation_spec,
      concealed=layout.concealed_spec,
      statistics=layout.statistics,
      rules=rules,
      turn_based=source.turn_based,
      roles=layout.roles,
      dropped=layout.dropped,
    )
    made = _Game(spec, layout, copy.deepcopy(own))
    trial.check(lambda num_games: made.batch(num_games, seed=0))
  if selection:
    return world.concealing(made, layout.to_conceal)
  return world.hidden(made)


@dataclasses.dataclass(frozen=True)
class _Game:
  """A `game.Game` that holds no user code: each process imports it by name."""

  spec: game.GameSpec
  layout: layouts.Layout
  arguments: Mapping[str, Any]

  def batch(self, num_games: int, seed: int) -> batches.Batch:
    build = functools.partial(_build, self.spec.name, self.arguments)
    return batches.Batch(self.spec, self.layout, build, num_games, seed)


@contextlib.contextmanager
def _explaining_failure(arguments: Mapping[str, Any]) -> Iterator[None]:
  """Reports an exception of the trial run, most likely due to an argument."""
  try:
    yield
  except errors.UserError:
    raise
  except Exception as error:
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f" ({place.filename}, line {place.lineno})"
    raise errors.UserError(
      f"A trial with the arguments {dict(arguments)} failed with"
      f" {type(error).__name__}: {str(error).rstrip('.')}"
      f"{'' if place.filename == __file__ else where}. Check the game, and its"
      " arguments: --set game.NAME=VALUE."
    ) from error


def _as_json(arguments: Mapping[str, Any]) -> dict[str, Any]:
  rules = {}
  for name, value in arguments.items():
    try:
      rules[name] = json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
      raise errors.UserError(
        f"Runs record the game's arguments, so {name} must be a JSON value,"
        f" not {value!r:.60}. Build other objects inside your function."
      ) from None
  return rules


def _function(reference: str) -> Callable[..., Any]:
  function = imports.load(reference)
  if not callable(function):
    raise errors.UserError(
      f"This is a {type(function).__name__}. Name a function or class that"
      " builds the environment, because training needs many copies."
    )
  return function


def _parameters(reference: str) -> Collection[str]:
  if reference.startswith(meltingpot_source.PREFIX):
    return ()
  return inspect.signature(_function(reference)).parameters


def _build(
  reference: str, arguments: Mapping[str, Any], seed: int
) -> sources.Source:
  """Calls the user's function, with `seed` if it has such a parameter."""
  if "seed" in arguments:
    raise checks.fixed_seed("seed")
  given = copy.deepcopy(dict(arguments))
  if reference.startswith(meltingpot_source.PREFIX):
    return meltingpot_source.build(reference.partition(":")[2], seed, **given)
  if "seed" in _parameters(reference):
    given["seed"] = seed
  env = _function(reference)(**given)
  if isinstance(env, pettingzoo.ParallelEnv):
    return pettingzoo_source.PettingZooSource(env)
  if isinstance(env, pettingzoo.AECEnv):
    return aec_source.AecSource(env)
  if isinstance(env, dm_env.Environment):
    return dm_env_source.DmEnvSource(env)
  raise errors.UserError(
    f"It returned a {type(env).__name__}. Return a dm_env.Environment, a"
    " pettingzoo.ParallelEnv or a pettingzoo.AECEnv."
  )
