"""Finds what is wrong with a run before anything starts or loads TensorFlow."""

from collections.abc import Callable
import importlib.util
import sys

from opre import environments
from opre.agents import players
from opre.agents import table
from opre.core import architecture
from opre.core import config
from opre.core import errors
from opre.core import game as game_lib
from opre.core import settings
from opre.launchers.training import graph
from opre.play import unrolls


def prepare(
  run: config.Run, say: Callable[[str], None] = print
) -> tuple[config.Run, game_lib.Game]:
  """Checks a run, and fits it to this machine and game.

  Args:
    run: What the user asked for.
    say: Is told of each change.

  Returns:
    The run as it will be stored, and its game.
  """
  agent = table.get(run.agent)
  game = environments.make(run.game, **run.rules)
  spec = game.spec
  architecture.Architecture(spec, run.network, agent.heads)
  unrolls.pay(spec, run.acting.pseudo_rewards, run.population_size)
  _check_seats(run, spec)
  if importlib.util.find_spec("tensorflow") is None or sys.version_info >= (
    3,
    12,
  ):
    raise errors.UserError(
      "Training needs TensorFlow 2.15, and so Python 3.11; this is Python "
      f"{sys.version.split()[0]}. Install opre under 3.11: in a checkout, "
      "`uv run --locked` does. Games, players and analysis work here."
    )
  if run.launch != "inline" and not graph.has_reverb():
    say(
      "Reverb is not installed (it is built for Linux on x86-64 only), so this"
      " run is inline, on an in-memory queue."
    )
    run = settings.updated(run, {"launch": "inline"})
  if run.evaluation.episodes:
    try:
      players.load(run.evaluation.opponents, spec)
    except errors.UserError:
      if run.evaluation.opponents != config.Evaluation().opponents:
        raise
      say("No validation set fits this game, so scores are against random.")
      run = settings.updated(run, {"evaluation.opponents": "random"})
  return run, game


def _check_seats(run: config.Run, spec: game_lib.GameSpec) -> None:
  acting = run.acting
  seats = acting.batches * run.learner.batch_size * run.population_size
  if seats < spec.num_players:
    raise errors.UserError(
      f"{spec.name} needs {spec.num_players} seats, and the population has "
      f"{seats}. Raise acting.batches or learner.batch_size."
    )
  count = 0
  if run.opponents != "self":
    count = len(players.load(run.opponents, spec))
    if acting.past_share:
      raise errors.UserError(
        "acting.past_share is for self-play: set it to 0, or drop --opponents."
      )
  weights = acting.opponent_weights
  if weights and (len(weights) != count or not any(weights)):
    raise errors.UserError(
      f"acting.opponent_weights needs one weight for each of the {count} "
      "opponents, not all 0."
    )
