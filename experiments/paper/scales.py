"""The size and the settings of the experiments, by preset, tier and game."""

from collections.abc import Mapping
import types
from typing import Any, NamedTuple

from opre.core import presets
from opre.experiments.paper import tiers

Changes = Mapping[str, Any]
_NONE: Changes = types.MappingProxyType({})


class Scale(NamedTuple):
  """The size of the experiments on one game.

  Attributes:
    populations: Independent ones, for each main agent in self-play.
    lesser: The same for ablations.
    exploiters: Independent runs of each agent against the pure opponents.
    episodes: They score each run's last snapshots.
    pair_episodes: For each pair of the tournament.
    option_episodes: For each option against each kind of opponent.
    rate: Steps per CPU-second, roughly, for estimates of time.
    settings: For every run.
    holdout: The arguments of `opre.holdout`.
    self_play: The settings of the runs in self-play, after `settings`.
    exploit: The same for the runs against the pure opponents.
    self_play_of: What each agent's tuning changed in `self_play`.
    exploit_of: The same in `exploit`.
  """

  populations: int
  lesser: int
  exploiters: int
  episodes: int
  pair_episodes: int
  option_episodes: int
  rate: float
  settings: Changes = _NONE
  holdout: Changes = _NONE
  self_play: Changes = _NONE
  exploit: Changes = _NONE
  self_play_of: Mapping[str, Changes] = _NONE
  exploit_of: Mapping[str, Changes] = _NONE

  def changed(self, self_play: Changes, exploit: Changes = _NONE) -> "Scale":
    return self._replace(
      self_play={**self.self_play, **self_play},
      exploit={**self.exploit, **exploit},
    )


# Chosen by training against `validation`.
_SHARED = {
  "network.hindsight_counts": True,
  "learner.optimiser": "soap",
  "learner.learning_rate": 1.5e-3,
}
# With the entropy bonus that suits options, a flat policy stays uniform.
_FLAT = {**_SHARED, "loss.trace_lambda": 0.8}
EXPLOITING: dict[str, Changes] = {
  "opre": _SHARED,
  "opre_mix_pg": _SHARED,
  "baseline": {**_FLAT, "loss.entropy": ((9e6, 0.00005), (15e6, 0.0004))},
  "baseline_cc": {**_FLAT, "loss.entropy": 0.0001},
}
# The winners of the sweeps in `docs/results/tuning.csv` that are not defaults.
_NORMALISED = {
  "loss.reward_scale": "auto",
  "loss.value": 1.0,
  "loss.trace_lambda": 0.8,
}
_SELF_PLAYING: dict[str, Changes] = {
  "opre": {"loss.entropy": 0.00015},
  "baseline": {"loss.entropy": 0.00015},
  "baseline_cc": _NORMALISED,
}
_WITHOUT_DEPARTURES: dict[str, Changes] = {
  "opre": {"loss.entropy": 0.0001},
  "opre_mix_pg": {"loss.entropy": 0.0001},
  "baseline": {"loss.entropy": 0.0003},
  "baseline_cc": {"loss.entropy": 0.0003},
}

PRESETS = {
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
  "laptop": Scale(3, 3, 3, 4800, 200, 200, rate=50_000),
  # 134 players at 2,244 episodes a pair make the paper's 20 million games.
  "paper": Scale(5, 5, 6, 14_400, 2244, 100, rate=12_000),
}
_POPULATION_SIZE = 3  # The fewest whose effective diversity can be above 0.
# Millions of steps for each member of `laptop`, in self-play and in `exploit`.
_STEPS = {
  ("rws", tiers.Tier.NO_DEPARTURES): (16, 16),
  ("rws", tiers.Tier.DEPARTURES): (40, 40),
  ("rws", tiers.Tier.DISCOVERY): (20, 0),
  ("arena", tiers.Tier.NO_DEPARTURES): (8, 12),
  ("arena", tiers.Tier.DEPARTURES): (12, 20),
  ("arena", tiers.Tier.DISCOVERY): (16, 0),
}


def of_tier(preset: str, tier: tiers.Tier, game: str) -> Scale:
  scale = _on_game(preset, game)
  if tier == tiers.Tier.NO_DEPARTURES and preset != "paper":
    strict = presets.NO_DEPARTURES | presets.WEIGHTS_WITHOUT_DEPARTURES
    scale = scale.changed(strict, strict)._replace(
      self_play_of=_WITHOUT_DEPARTURES, exploit_of=_WITHOUT_DEPARTURES
    )
  if preset != "laptop":
    return scale
  playing, exploiting = (n * 1_000_000 for n in _STEPS[game, tier])
  if tier == tiers.Tier.DEPARTURES:
    scale = scale._replace(self_play_of=_SELF_PLAYING, exploit_of=EXPLOITING)
  return scale.changed(
    {"num_steps": playing, "population_size": _POPULATION_SIZE},
    {"num_steps": exploiting},
  )


def of_release(preset: str, game: str) -> Scale:
  """Returns the scale of a folder that 0.1.0 began."""
  scale = _on_game(preset, game)
  if preset != "laptop":
    return scale
  scale = scale._replace(exploit_of=EXPLOITING)
  if game == "rws":
    return scale._replace(populations=5)
  return scale.changed({"num_steps": 12_000_000}, {"num_steps": 20_000_000})


def _on_game(preset: str, game: str) -> Scale:
  if (preset, game) != ("laptop", "arena"):
    return PRESETS[preset]
  # An episode of `arena` is long and has five players, so fewer fit a laptop.
  own = {"acting.one_opponent": True, "evaluation.episodes": 96}
  return PRESETS[preset]._replace(episodes=1200, rate=35_000).changed(own, own)
