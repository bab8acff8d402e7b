"""How each player of a game's suite is trained, as data."""

from collections.abc import Iterator
from typing import Any

from opre.core import settings as settings_lib
from opre.environments.grid import rules
from opre.experiments.suite import families
from opre.experiments.suite import scripts


@settings_lib.frozen
class Recipe:
  """One player: the last snapshot of a run with one member.

  Attributes:
    name: As it ships.
    settings: As `opre.train` takes them. `init` and `opponents` name shipped
      players, or those of earlier recipes.
    script: Pseudo-rewards, if any.
  """

  name: str
  settings: dict[str, Any]
  script: scripts.Script | None = None

  def sources(self) -> list[str]:
    """Returns the players and sets that it starts from or trains against."""
    named = (self.settings.get(key) for key in ("init", "opponents"))
    return [name for names in named if names for name in names.split(",")]


@settings_lib.frozen
class Kept:
  """A player that the repository's history holds, and that is not trained.

  Attributes:
    name: As in `Recipe`.
    commit: Where it is.
    path: Its file, or a folder that holds just that.
  """

  name: str
  commit: str
  path: str

  def sources(self) -> list[str]:
    return []


_FINE_TUNING: dict[str, Any] = {
  "population_size": 1,
  "evaluation.episodes": 0,
  "learner.optimiser": "soap",
  "learner.learning_rate": 0.002,
  "learner.cooldown": 0.4,
  "learner.queue_size": 1,
  "loss.reward_scale": "auto",
  "loss.value": 1.0,
}
_SCRIPTED = _FINE_TUNING | {"loss.discount": 0.99, "loss.entropy": 0.0005}
_BY_FAMILY: dict[str, dict[str, Any]] = {
  "feinters": {
    "num_steps": 4_000_000,
    "loss.discount": 0.98,
    "loss.entropy": 0.0015,
    "learner.learning_rate": 0.003,
  },
  "hunters": {"num_steps": 2_400_000},
  "hiders": {"num_steps": 1_500_000, "loss.entropy": 0.0015},
}
_RESPONDING = _FINE_TUNING | {
  "loss.trace_lambda": 0.8,
  "loss.entropy": 0.0003,
  "learner.cooldown": 0.7,
}
# Each resource beats the counter to its feint.
_FEINTS = {"rock": "paper", "paper": "scissors", "scissors": "rock"}
_RELEASED = "docs/results/laptop/rws"  # At commit 14b9ff2.


def _warm_up(rate: float) -> dict[str, Any]:
  """A fresh optimiser at its full rate would wreck what a player knows."""
  return {"learner.learning_rate": [[150_000, 0], [600_000, rate]]}


def _released(name: str, run: str, member: int = 0) -> Kept:
  path = f"{_RELEASED}/{run}/members/{member}"
  return Kept(name=name, commit="14b9ff2", path=path)


def _scripted(side: families.Side, prey: str, seed: int) -> Iterator[Recipe]:
  collectors = ",".join(f"{prey}/{kind}_1" for kind in rules.RESOURCES)
  for index, (own, feint) in enumerate(_FEINTS.items()):
    parts = {
      "feinters": scripts.Script(plan=((feint, 3), (own, 9)), ready_hit=30),
      "hunters": scripts.Script(plan=((own, 3),), ready_hit=80),
      "hiders": scripts.Script(plan=((own, 6),), cover=0.25),
    }
    for number, (family, script) in enumerate(parts.items(), start=1):
      first, _ = script.plan[0]
      yield Recipe(
        name=f"{side.family(family)}/{own}",
        script=script,
        settings=_SCRIPTED
        | _BY_FAMILY[family]
        | {
          "init": f"{prey}/{first}_0",
          "opponents": collectors,
          "seed": seed + 10 * number + index,
        },
      )


def _scouts(side: families.Side, member: int) -> Iterator[Kept]:
  """Responses to the collectors. A run's members are independent."""
  for agent in ("opre", "opre_mix_pg"):
    run = f"exploit/{agent}/seed_100"
    yield _released(f"{side}/scouts/{agent}", run, member)


def _self_play(
  side: families.Side, seed: int, released: int
) -> Iterator[Recipe | Kept]:
  for run in (
    "generalise/opre",
    "generalise/baseline_cc",
    "ablations/opre_q_grad",
  ):
    name = f"{side}/self_play/{run.partition('/')[2]}"
    yield _released(name, f"{run}/seed_{released}")
  yield Recipe(
    name=f"{side}/self_play/opre_mix_pg",
    settings={
      "agent": "opre_mix_pg",
      "num_steps": 20_000_000,
      "discovery.quirk_share": 0.0,
      "evaluation.episodes": 0,
      "seed": seed + 50,
    },
  )


def _response(
  side: families.Side, family: str, start: str, seed: int
) -> Recipe:
  # Every start is already close to the best response to collectors.
  steps, rate = (3e6, 0.0004) if family == "collectors" else (9e6, 0.0012)
  own = {"init": start, "opponents": side.family(family), "seed": seed}
  return Recipe(
    name=side.response(family),
    settings=_RESPONDING | _warm_up(rate) | own | {"num_steps": int(steps)},
  )


def _rws() -> Iterator[Recipe | Kept]:
  suite, twins = families.Side
  yield from _scripted(suite, "holdout", seed=2000)
  yield from _scripted(twins, "validation", seed=3000)
  yield from _scouts(suite, member=0)
  yield from _scouts(twins, member=1)
  yield from _self_play(suite, seed=2000, released=100)
  yield from _self_play(twins, seed=3000, released=101)
  best = "agents/trained/rws/pretrained/best.npz"
  yield Kept(name="starts/best", commit="5c829fc", path=best)
  for index, family in enumerate(families.FAMILIES):
    # The twins' response gives the suite's a start.
    yield _response(twins, family, "starts/best", seed=4000 + index)
    yield _response(suite, family, twins.response(family), seed=4100 + index)


# A game's version rises with any change to its recipes.
VERSIONS = {"rws": 1}
RECIPES = {"rws": tuple(_rws())}
