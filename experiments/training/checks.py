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
from opre.core import narration
from opre.core import settings
from opre.core import world
from opre.distributed import ray_cluster
from opre.distributed import supervisor
from opre.experiments.training import graph
from opre.experiments.training import memory
from opre.play import unrolls
from opre.runs import folder as folder_lib
from opre.runs import snapshots


def prepare(
  run: config.Run,
  say: Callable[[str], None] = narration.say,
  folder: folder_lib.Folder | None = None,
) -> tuple[config.Run, game_lib.Game]:
  """Checks a run, and fits it to this machine and game.

  Args:
    run: What the user asked for.
    say: Is told of each change.
    folder: Where it trains. A run that is stored there keeps its inputs.

  Returns:
    The run as it will be stored, and its game.
  """
  agent = table.get(run.agent)
  game = environments.make(run.game, **run.rules)
  if folder and _has_seen_world(folder, game.spec):
    say("This run's policies see the WORLD. observations, as they always have.")
    game = world.exposed(game)
  spec = game.spec
  network = architecture.Architecture(spec, run.network, agent.heads)
  unrolls.pay(spec, run.acting.pseudo_rewards, run.population_size)
  _check_recipe(run, spec)
  _check_seats(run, spec)
  _check_init(run, spec, agent)
  check_python()
  if run.launch != "inline" and not graph.has_reverb():
    say(
      "Reverb is not installed (it is built for Linux on x86-64 only), so this"
      " run is inline, on an in-memory queue."
    )
    run = settings.updated(run, {"launch": "inline"})
  on_cluster = run.launch == "ray" and ray_cluster.named() is not None
  memory.check(run, network, spread=on_cluster)
  _check_back_end(run)
  if run.evaluation.episodes:
    try:
      players.load(run.evaluation.opponents, spec)
    except players.AmbiguousError:
      raise
    except errors.UserError:
      if run.evaluation.opponents != config.Evaluation().opponents:
        raise
      say("No validation set fits this game, so scores are against random.")
      run = settings.updated(run, {"evaluation.opponents": "random"})
  return run, game


def check_python() -> None:
  """Refuses an installation that cannot train."""
  if sys.version_info >= (3, 12):
    version = ".".join(map(str, sys.version_info[:2]))
    raise errors.UserError(
      f"Training needs TensorFlow 2.15, and so Python 3.11; this is {version}. "
      "Install opre under 3.11: in a checkout, `uv run --locked` does. Games, "
      "players and analysis work here."
    )
  if importlib.util.find_spec("tensorflow") is None:
    raise errors.UserError(
      "Training needs TensorFlow 2.15, which is not installed. Install opre "
      "with its dependencies: in a checkout, `uv run --locked` does."
    )


def _has_seen_world(folder: folder_lib.Folder, spec: game_lib.GameSpec) -> bool:
  member = folder.member(0)
  if not spec.exposed or not (steps := member.snapshot_steps()):
    return False
  header = snapshots.load(member.snapshot(steps[0])).header
  return snapshots.as_trained(header, spec) is not spec


def _check_back_end(run: config.Run) -> None:
  if run.launch != "inline":
    supervisor.patience()
  if run.launch != "ray":
    return
  if importlib.util.find_spec("ray") is None:
    raise errors.UserError(
      "--launch=ray needs the `ray` extra. In a checkout, use `uv run --locked "
      "--extra ray` or `pip install '.[ray]'`."
    )
  ray_cluster.check()


def _check_recipe(run: config.Run, spec: game_lib.GameSpec) -> None:
  if run.recipe != "discovery":
    return
  if run.opponents != "self":
    raise errors.UserError(
      "--recipe=discovery finds its own opponents: drop it, or --opponents."
    )
  if spec.num_players == 1:
    raise errors.UserError(
      f"--recipe=discovery finds opponents, and {spec.name} has one player."
    )


def _check_init(
  run: config.Run, spec: game_lib.GameSpec, agent: table.Agent
) -> None:
  for snapshot in players.trained(run.init, spec) if run.init else []:
    header = snapshot.header
    if (header.heads, header.own_network) != (agent.heads, bool(agent.network)):
      raise errors.UserError(
        f"--init={run.init} has the network of {header.agent}, which is not "
        f"that of {run.agent}. Pass --agent={header.agent}."
      )
    if header.network != run.network:
      changed = folder_lib.differences(header.network, run.network)
      raise errors.UserError(
        f"--init={run.init} has another network: network.{changed[0]}. Leave "
        "the network's settings to the player."
      )
    if header.interface != snapshots.interface(spec):
      raise errors.UserError(
        f"--init={run.init} reads the WORLD. observations, which no new run "
        "gives to a policy."
      )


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
