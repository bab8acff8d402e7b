"""How each player of a game's suite is trained, as data."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from opre.core import presets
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


class _Part(NamedTuple):
  """A scripted family. It takes so many of any feint, and then of its own."""

  counts: tuple[int, ...]
  pay: dict[str, Any]
  settings: dict[str, Any]


_FEINTING = {
  "num_steps": 4_000_000,
  "loss.discount": 0.98,
  "loss.entropy": 0.0015,
  "learner.learning_rate": 0.003,
}
_HUNTERS = _Part((3,), {"ready_hit": 80}, {"num_steps": 2_400_000})
_PARTS = {
  "rws": {
    "feinters": _Part((3, 9), {"ready_hit": 30}, _FEINTING),
    "hunters": _HUNTERS,
    "hiders": _Part(
      (6,), {"cover": 0.25}, {"num_steps": 1_500_000, "loss.entropy": 0.0015}
    ),
  },
  # Four copies share the resources, so their plans are shorter. A hit starts a
  # plan again, and so would pay for itself. Hiders that tag at random would
  # keep emptying each other's inventories.
  "arena": {
    "feinters": _Part((3, 6), {"ready_hit": 60, "early_hit": -10}, _FEINTING),
    "hunters": _HUNTERS,
    "hiders": _Part(
      (5,),
      {"cover": 0.25, "tag": -0.3, "ready_hit": -50, "early_hit": -30},
      # In whole episodes they would wait so long as to forget how to collect.
      {"num_steps": 2_400_000, "game.max_steps": 300, "loss.entropy": 0.001},
    ),
  },
}
_RESPONDING = _FINE_TUNING | {
  "loss.trace_lambda": 0.8,
  "loss.entropy": 0.0003,
  "learner.cooldown": 0.7,
}
# There the start is `opre_mix_pg`, which keeps the loss that it learned by.
_RESPONDING_ON_ARENA = presets.DISCOVERY_WITH_BEHAVIOUR_GRADIENT | {
  "loss.trace_lambda": 0.9,
  "loss.entropy": 0.0015,
  "loss.option_entropy": 0.002,
  "acting.one_opponent": True,
}
# Each resource beats the counter to its feint.
_FEINTS = {"rock": "paper", "paper": "scissors", "scissors": "rock"}
_RELEASED = "docs/results/laptop"  # At commit 14b9ff2.


def _warm_up(rate: float) -> dict[str, Any]:
  """A fresh optimiser at its full rate would wreck what a player knows."""
  return {"learner.learning_rate": [[150_000, 0], [600_000, rate]]}


def _released(name: str, run: str, member: int = 0) -> Kept:
  path = f"{_RELEASED}/{run}/members/{member}"
  return Kept(name=name, commit="14b9ff2", path=path)


def _scripted(
  game: str, side: families.Side, prey: str, seed: int
) -> Iterator[Recipe]:
  collectors = ",".join(f"{prey}/{kind}_1" for kind in rules.RESOURCES)
  for index, (own, feint) in enumerate(_FEINTS.items()):
    for number, (family, part) in enumerate(_PARTS[game].items(), start=1):
      kinds = (feint, own)[-len(part.counts) :]
      plan = tuple(zip(kinds, part.counts, strict=True))
      yield Recipe(
        name=f"{side.family(family)}/{own}",
        script=scripts.Script(plan=plan, **part.pay),
        settings=_SCRIPTED
        | part.settings
        | {
          "init": f"{prey}/{kinds[0]}_0",
          "opponents": collectors,
          "seed": seed + 10 * number + index,
        },
      )


def _scouts(game: str, side: families.Side, member: int) -> Iterator[Kept]:
  """Responses to the collectors. A run's members are independent."""
  for agent in ("opre", "opre_mix_pg"):
    run = f"{game}/exploit/{agent}/seed_100"
    yield _released(f"{side}/scouts/{agent}", run, member)


def _discovered(name: str, seed: int, **changes: Any) -> Recipe:
  """A run of the default recipe, of the agent that it is named after."""
  settings = {
    "agent": name.rpartition("/")[2],
    "num_steps": 20_000_000,
    "discovery.quirk_share": 0.0,
    "evaluation.episodes": 0,
    "seed": seed,
  }
  return Recipe(name=name, settings=settings | changes)


def _self_play(
  game: str, side: families.Side, seed: int, index: int
) -> Iterator[Recipe | Kept]:
  family = side.family("self_play")
  if game == "rws":
    for run in (
      "generalise/opre",
      "generalise/baseline_cc",
      "ablations/opre_q_grad",
    ):
      name = f"{family}/{run.partition('/')[2]}"
      yield _released(name, f"{game}/{run}/seed_{100 + index}")
    yield _discovered(f"{family}/opre_mix_pg", seed + 50)
  else:  # There, plain self-play learns nothing.
    for number, agent in enumerate(("opre_mix_pg", "opre", "baseline_cc")):
      name = f"{family}/{agent}"
      yield _discovered(name, seed + 50 + number, num_steps=16_000_000)


def _response(
  game: str, side: families.Side, family: str, start: str, seed: int
) -> Recipe:
  # Every start is already close to the best response to collectors.
  steps, rate = (3e6, 0.0004) if family == "collectors" else (9e6, 0.0012)
  own = {"init": start, "opponents": side.family(family), "seed": seed}
  own |= _warm_up(rate) | {"num_steps": int(steps)}
  own |= _RESPONDING_ON_ARENA if game == "arena" else {}
  return Recipe(name=side.response(family), settings=_RESPONDING | own)


def _recipes(game: str, best: str) -> Iterator[Recipe | Kept]:
  """`best` is the commit whose `pretrained/best` starts the responses."""
  suite, twins = families.Side
  sides = (suite, "holdout", 2000), (twins, "validation", 3000)
  for index, (side, prey, seed) in enumerate(sides):
    yield from _scripted(game, side, prey, seed)
    yield from _scouts(game, side, member=index)
    yield from _self_play(game, side, seed, index)
  path = f"agents/trained/{game}/pretrained/best.npz"
  yield Kept(name="starts/best", commit=best, path=path)
  for index, family in enumerate(families.FAMILIES):
    # The twins' response gives the suite's a start.
    yield _response(game, twins, family, "starts/best", 4000 + index)
    yield _response(game, suite, family, twins.response(family), 4100 + index)


# A game's version rises with any change to its recipes.
VERSIONS = {"rws": 1, "arena": 1}
RECIPES = {
  "rws": tuple(_recipes("rws", best="5c829fc")),
  "arena": tuple(_recipes("arena", best="e9aff56")),
}
