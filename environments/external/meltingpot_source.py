"""Builds one of Melting Pot's substrates, named as `meltingpot:NAME`."""

from collections.abc import Sequence
import importlib.util
import random
import sys

from opre.core import errors
from opre.environments.external import dm_env_source
from opre.environments.external import sources

PREFIX = "meltingpot:"


def build(
  name: str, seed: int, /, roles: Sequence[str] | None = None
) -> sources.Source:
  """Returns a substrate with a player for each of `roles`, or its default."""
  if "meltingpot" not in sys.modules and not importlib.util.find_spec(
    "meltingpot"
  ):
    raise errors.UserError(
      "Melting Pot is not installed. Run `pip install dm-meltingpot`."
    )
  from meltingpot import substrate

  if name not in substrate.SUBSTRATES:
    raise errors.unknown("substrate", name, sorted(substrate.SUBSTRATES))
  config = substrate.get_config(name)
  if roles is None:
    roles = config.default_player_roles
  if not isinstance(roles, list | tuple) or not roles:
    raise errors.UserError(
      f"game.roles takes a list with a role for each player, not {roles!r:.60}."
    )
  for role in roles:
    if role not in config.valid_roles:
      raise errors.unknown("role", str(role), sorted(config.valid_roles))
  # `build` takes no seed, and draws one from Python's global generator.
  state = random.getstate()
  random.seed(seed)
  try:
    env = substrate.build(name, roles=tuple(roles))
  finally:
    random.setstate(state)
  return dm_env_source.DmEnvSource(env, roles)
