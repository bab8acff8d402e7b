"""Exact scores and `opre.openspiel_policy`. Only their use loads OpenSpiel."""

from typing import Any

from opre.agents import distributions
from opre.agents import players
from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.environments import openspiel
from opre.experiments.evaluation import arguments


class Judge:
  """Gives the NashConv of players of one of OpenSpiel's small games."""

  def __init__(self, spec: game_lib.GameSpec, limit: int | None = None):
    """Walks the game, or says why not. `limit` bounds its histories."""
    try:
      if not spec.name.startswith(game_lib.OPENSPIEL):
        raise errors.UserError(
          f"only OpenSpiel's games, {game_lib.OPENSPIEL}NAME, give their tree"
        )
      from opre.environments.openspiel import states
      from opre.experiments.evaluation import decisions

      with states.explaining_failure():
        self._decisions = decisions.walk(
          openspiel.load(spec), limit or decisions.MAX_HISTORIES
        )
    except errors.UserError as error:
      raise errors.UserError(
        f"{spec.name} has no exact score: {str(error).rstrip('.')}. `opre psro"
        " --exploitability` estimates one by training a response."
      ) from error

  def nash_conv(self, player: policy.Player) -> float:
    """Returns the NashConv of `player` in every seat, as it plays them."""
    from opre.environments.openspiel import states
    from opre.experiments.evaluation import openspiel_policies

    distributions.check(player)
    with states.explaining_failure():
      return openspiel_policies.nash_conv(self._decisions, player)


def openspiel_policy(player: players.Players, *, game: arguments.Game) -> Any:
  """Returns one player as an `open_spiel.python.policy.Policy` for every seat.

  It gives the probabilities with which `evaluate` plays, in a game of any size.
  Its `game` is the `pyspiel.Game`.

  Args:
    player: As in `evaluate`, but of a run with several members name one.
    game: `openspiel:NAME`, or a result of `opre.environments.make` for one.
  """
  spec = arguments.game(game).spec
  theirs = openspiel.load(spec)
  first, *others = players.load(player, spec)
  if others:
    raise errors.UserError(
      f"That is {1 + len(others)} players. Name one, such as {first.name}."
    )
  distributions.check(first)
  kind = theirs.get_type()
  if kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC:
    raise errors.UserError(
      f"{spec.name} keeps its chance outcomes out of a state's history, so a"
      " player cannot be shown its earlier turns again."
    )
  from opre.experiments.evaluation import openspiel_policies

  return openspiel_policies.Replayed(theirs, first)
