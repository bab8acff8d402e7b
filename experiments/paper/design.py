"""Which agents each of the paper's experiments trains, and how often."""

from collections.abc import Iterator, Mapping
import types
from typing import Any, NamedTuple

from opre.agents import table
from opre.core import presets

# In the order in which `all` runs them: what matters most comes first.
EXPERIMENTS = {
  "generalise": "self-play, scored on the pure opponents (section 5.3)",
  "exploit": "training against the pure opponents (5.2)",
  "tournament": "all pairs of self-play agents and hold-out opponents (5.5)",
  "options": "what each option of a self-play OPRE does (5.6)",
  "ablations": "self-play of the other four agents (5.4)",
  "holdout": "training a hold-out set afresh (2.3)",
}
GAMES = ("rws", "arena")
MAIN = ("opre", "opre_mix_pg", "baseline", "baseline_cc")
ABLATIONS = ("opre_q_grad", "pure_mix", "baseline_aux", "baseline_cc_fact")
AS_IN_THE_PAPER = "opre_no_departures"

_Changes = Mapping[str, Any]
_NONE: _Changes = types.MappingProxyType({})


class Scale(NamedTuple):
  """The size of the experiments in one preset.

  Attributes:
    populations: Independent ones, for each main agent on `rws`.
    lesser: The same for ablations, for `arena` and without departures.
    exploiters: Independent runs of each agent against the pure opponents.
    episodes: They score each run's last snapshots.
    pair_episodes: For each pair of the tournament.
    option_episodes: For each option against each kind of opponent.
    rate: Steps per CPU-second, roughly, for estimates of time.
    settings: For every run.
    holdout: The arguments of `opre.holdout`.
    exploiting: Each agent's changes to the preset's settings in `exploit`.
    by_experiment: The settings of one experiment's runs, after `settings`.
  """

  populations: int
  lesser: int
  exploiters: int
  episodes: int
  pair_episodes: int
  option_episodes: int
  rate: float
  settings: _Changes = _NONE
  holdout: _Changes = _NONE
  exploiting: Mapping[str, _Changes] = _NONE
  by_experiment: Mapping[str, _Changes] = _NONE


# Chosen by training against `validation`.
_SHARED = {
  "network.hindsight_counts": True,
  "learner.optimiser": "soap",
  "learner.learning_rate": 1.5e-3,
}
# With the entropy bonus that suits options, a flat policy stays uniform.
_FLAT = {**_SHARED, "loss.trace_lambda": 0.8}
_EXPLOITING: dict[str, dict[str, Any]] = {
  "opre": _SHARED,
  "opre_mix_pg": _SHARED,
  "baseline": {**_FLAT, "loss.entropy": ((9e6, 0.00005), (15e6, 0.0004))},
  "baseline_cc": {**_FLAT, "loss.entropy": 0.0001},
}

SCALES = {
  "smoke": Scale(
    populations=1,
    lesser=1,
    exploiters=1,
    episodes=24,
    pair_episodes=4,
    option_episodes=8,
    rate=400,  # Start-up takes most of the time.
    settings={"launch": "inline", "num_steps": 1000, "game.max_steps": 20},
    holdout={"pure": 1, "free": 0},
  ),
  "laptop": Scale(
    populations=5,
    lesser=3,
    exploiters=3,
    episodes=4800,
    pair_episodes=200,
    option_episodes=200,
    rate=50_000,
    exploiting=_EXPLOITING,
  ),
  # 134 players at 2,244 episodes a pair make the paper's 20 million games.
  "paper": Scale(5, 5, 6, 14_400, 2244, 100, rate=12_000),
}

# An episode of `arena` is long and has five players, so fewer fit a laptop.
_ARENA = {"acting.one_opponent": True, "evaluation.episodes": 96}
_ON_ARENA = {
  "laptop": SCALES["laptop"]._replace(
    episodes=1200,
    rate=35_000,
    by_experiment={
      "exploit": {"num_steps": 20_000_000, **_ARENA},
      "generalise": {"num_steps": 12_000_000, **_ARENA},
    },
  )
}


def scale_of(preset: str, game: str) -> Scale:
  return (SCALES | _ON_ARENA if game == "arena" else SCALES)[preset]


class Arm(NamedTuple):
  """One agent in one experiment: a curve of one of the paper's figures.

  Attributes:
    experiment: `generalise`, `exploit` or `ablations`.
    game: Its name.
    name: The agent's, or `AS_IN_THE_PAPER`.
    folders: The run folders, each with a seed of its own.
    changes: To the preset's settings.
  """

  experiment: str
  game: str
  name: str
  folders: int
  changes: Mapping[str, Any]


def arms(preset: str, experiment: str, game: str) -> Iterator[Arm]:
  """Yields what an experiment trains, which for some is nothing."""
  scale = scale_of(preset, game)
  if experiment == "exploit":  # A folder's members are independent runs.
    changes = {"opponents": "pure", "population_size": scale.exploiters}
    for agent in MAIN:
      tuned = {"agent": agent, **changes, **scale.exploiting.get(agent, {})}
      yield Arm(experiment, game, agent, 1, tuned)
  elif experiment == "generalise":
    count = scale.populations if game == "rws" else scale.lesser
    for agent in MAIN:
      yield Arm(experiment, game, agent, count, _self_play(preset, agent))
    if game == "rws" and preset != "paper":
      changes = {"agent": "opre", **presets.NO_DEPARTURES}
      yield Arm(experiment, game, AS_IN_THE_PAPER, scale.lesser, changes)
  elif experiment == "ablations" and game == "rws":
    for agent in ABLATIONS:
      changes = _self_play(preset, agent)
      yield Arm(experiment, game, agent, scale.lesser, changes)


def _self_play(preset: str, agent: str) -> dict[str, Any]:
  """Where options are held, a flat agent gets as many codes to commit by."""
  run = presets.start(preset, recipe="plain")
  if run.acting.hold_option and not table.get(agent).heads.options:
    return {"agent": agent, "network.episode_codes": run.network.options}
  return {"agent": agent}
