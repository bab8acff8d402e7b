"""What the evaluation calls accept for a game and for opponents."""

from collections.abc import Callable
from typing import Any

from opre import environments
from opre.agents import players
from opre.agents import shipped
from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.core import world

# A name as `--game` takes, a game, or a function that builds an environment.
Game = str | game_lib.Game | Callable[..., Any]


def game(given: Any) -> game_lib.Game:
  """Returns the game that a `Game` stands for."""
  if isinstance(getattr(given, "spec", None), game_lib.GameSpec):
    return world.hidden(given)
  if hasattr(given, "__qualname__"):
    given = f"{given.__module__}:{given.__qualname__}"
  if not isinstance(given, str):
    raise errors.UserError(
      "A game is a name, a result of opre.environments.make, or a function that"
      f" builds an environment, and not {given!r:.60}."
    )
  return environments.make(given)


def opponents(
  given: players.Players | None,
  default: str,
  own: players.Players,
  spec: game_lib.GameSpec,
) -> list[policy.Player]:
  """`self` is `own`. None is the set `default` if it ships, or else random."""
  if given is None:
    given = default if default in shipped.sets(spec.name) else "random"
  return players.load(own if given == "self" else given, spec)
