"""Which agents each of the paper's experiments trains, and how often."""

from collections.abc import Iterator
import dataclasses
import pathlib
from typing import Any, NamedTuple

from opre.agents import table
from opre.core import errors
from opre.core import presets
from opre.experiments.paper import scales
from opre.experiments.paper import tiers

# In the order in which `all` runs them: what matters most comes first.
EXPERIMENTS = {
  "generalise": "self-play, scored on the pure opponents (section 5.3)",
  "exploit": "training against the pure opponents (5.2)",
  "tournament": "all pairs of self-play agents and hold-out opponents (5.5)",
  "options": "what each option of a self-play OPRE does (5.6)",
  "ablations": "self-play of the other four agents (5.4)",
  "holdout": "training a hold-out set afresh (2.3)",
}
ANALYSES = ("tournament", "options")  # These play what `generalise` trained.
GAMES = ("rws", "arena")
MAIN = ("opre", "opre_mix_pg", "baseline", "baseline_cc")
ABLATIONS = ("opre_q_grad", "pure_mix", "baseline_aux", "baseline_cc_fact")
# A further agent of `generalise`, in a folder that 0.1.0 began.
_RELEASED_ARM = "opre_no_departures"
_RELEASED_WEIGHTS = {
  "loss.entropy": 0.0005,
  "loss.kl_p": 0.01,
  "loss.kl_q": 0.01,
  "loss.option_entropy": 0.003,
}


class Arm(NamedTuple):
  """One agent in one experiment: a curve of one of the paper's figures.

  Attributes:
    experiment: `generalise`, `exploit` or `ablations`.
    game: Its name.
    name: Of its folder.
    folders: The run folders, each with a seed of its own.
    defaults: Changes to the preset's settings, which the user's override.
    changes: Those that override the user's.
  """

  experiment: str
  game: str
  name: str
  folders: int
  defaults: scales.Changes
  changes: scales.Changes


@dataclasses.dataclass(frozen=True)
class Design:
  """The experiments of one folder.

  Attributes:
    preset: A key of `scales.PRESETS`.
    tier: What is added to the paper's method.
    is_released: Whether 0.1.0 began the folder, which then keeps its jobs.
  """

  preset: str
  tier: tiers.Tier
  is_released: bool = False

  @property
  def recipe(self) -> str:
    return "discovery" if self.tier == tiers.Tier.DISCOVERY else "plain"

  @property
  def experiments(self) -> list[str]:
    """Discovery is a way to play oneself, so it has no frozen opponents."""
    return [n for n in EXPERIMENTS if n != "exploit" or self.recipe == "plain"]

  def scale(self, game: str) -> scales.Scale:
    if self.is_released:
      return scales.of_release(self.preset, game)
    return scales.of_tier(self.preset, self.tier, game)

  def arms(self, experiment: str, game: str) -> Iterator[Arm]:
    """Yields what an experiment trains, which for some is nothing."""
    scale = self.scale(game)
    if experiment == "exploit":  # A folder's members are independent runs.
      for agent in MAIN:
        tuned = scale.exploit_of.get(agent, {})
        changes = {
          "agent": agent,
          "opponents": "pure",
          "population_size": scale.exploiters,
          **(tuned if self.is_released else {}),
        }
        defaults = {**scale.exploit, **tuned}
        yield Arm(experiment, game, agent, 1, defaults, changes)
    elif experiment == "generalise":
      for agent in MAIN:
        yield self._self_play(experiment, game, agent, scale.populations)
      if self.is_released and game == "rws" and self.preset != "paper":
        changes = {"agent": "opre"} | presets.NO_DEPARTURES | _RELEASED_WEIGHTS
        yield Arm(experiment, game, _RELEASED_ARM, scale.lesser, {}, changes)
    elif experiment == "ablations" and game == "rws":
      for agent in ABLATIONS:
        yield self._self_play(experiment, game, agent, scale.lesser)

  def _self_play(self, experiment: str, game: str, agent: str, n: int) -> Arm:
    """Where options are held, a flat agent gets as many codes to commit by."""
    scale, run = self.scale(game), presets.start(self.preset, True, self.recipe)
    tuned = scale.self_play_of.get("opre" if agent in ABLATIONS else agent, {})
    defaults = {**scale.self_play, **tuned}
    changes: dict[str, Any] = {"agent": agent}
    holds = defaults.get("acting.hold_option", run.acting.hold_option)
    if holds and not table.get(agent).heads.options:
      changes["network.episode_codes"] = run.network.options
    return Arm(experiment, game, agent, n, defaults, changes)


def of_folder(
  root: pathlib.Path, preset: str, asked: tiers.Tier | None = None
) -> Design:
  """Returns the design that a folder has, or else the one that was asked."""
  # In this order, since another copy records the tier before it starts a job.
  is_begun = any(any(root.glob(f"{game}/**/*.json")) for game in GAMES)
  stored = tiers.read(root)
  if not stored and not is_begun:
    return Design(preset, asked or tiers.default(preset))
  found = Design(preset, stored or tiers.default(preset), not stored)
  if asked not in (None, found.tier):
    raise errors.UserError(
      f"{root} holds the tier {found.tier}, and tiers are never mixed. Give "
      f"{asked} a --logdir of its own."
    )
  return found
