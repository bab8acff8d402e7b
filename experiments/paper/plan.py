"""Turns experiments into jobs, all of them checked before any starts."""

from collections.abc import Callable, Iterator, Sequence
import dataclasses
import functools
import math
import pathlib
from typing import Any

from opre.agents import players
from opre.agents import shipped
from opre.core import config
from opre.core import errors
from opre.core import fingerprints
from opre.core import labels
from opre.core import narration
from opre.experiments import holdout
from opre.experiments.paper import design as design_lib
from opre.experiments.paper import recipes
from opre.experiments.paper import scales
from opre.experiments.training import checks
from opre.experiments.training import run_inputs
from opre.experiments.training import run_settings
from opre.runs import folder as folder_lib

SCORE = "score.json"
_PURE = "shipped/pure"
_HOLDOUT_SEED_OFFSET = 10_000  # Past the seeds of the shipped sets.
_GAMES_PER_CPU_SECOND = 500  # In a tournament on `rws`, roughly.


@dataclasses.dataclass(frozen=True)
class Plan:
  """The jobs of every experiment.

  Attributes:
    root: Where they keep their results.
    design: The preset and the tier.
    seed: Of each agent's first run. Its other runs count up from it.
    settings: The user's, for every run.
  """

  root: pathlib.Path
  design: design_lib.Design
  seed: int
  settings: dict[str, Any] = dataclasses.field(default_factory=dict)

  def jobs(
    self,
    experiments: Sequence[str] = tuple(design_lib.EXPERIMENTS),
    games: Sequence[str] = design_lib.GAMES,
  ) -> list[recipes.Recipe]:
    """Returns the jobs in order, each after those that it needs."""
    found: dict[str, recipes.Recipe] = {}
    for game in games:
      for experiment in experiments:
        if experiment not in self.design.experiments:
          continue
        for job in self._jobs(experiment, game):
          found |= {each.name: each for each in (*job.needs, job)}
    return list(found.values())

  def check(self, jobs: Sequence[recipes.Recipe]) -> None:
    """Refuses bad settings, and folders that hold other runs."""
    folder_lib.check_no_run(self.root)
    say = functools.cache(narration.say)  # Each note once, not once a job.
    names = {job.name for job in jobs}
    # Those that are finished count in the results, whether asked for or not.
    for job in self.jobs():
      if job.is_finished() or job.name in names:
        self._check(job, say)

  def _check(self, job: recipes.Recipe, say: Callable[[str], None]) -> None:
    first = job.calls[0]
    if "logdir" not in first.arguments:  # It trains nothing.
      return
    folder = folder_lib.Folder(self.root / first.arguments["logdir"])
    run, game = checks.prepare(run_of(first, folder.path), say)
    folder.check(run)
    if not (steps := run_inputs.steps_trained(folder)):
      return
    training = run_inputs.of_training(run, game.spec)
    run_inputs.check(folder, {"training": training})
    batch = run.learner.batch_size * run.learner.unroll_length
    if steps >= run.num_steps + batch:
      raise errors.UserError(
        f"{folder.path} has trained for {steps:,} steps, so its score is not "
        f"that of {run.num_steps:,}. Pass --num_steps="
        f"{folder.config().num_steps}, or another --logdir."
      )

  def label(self, game: str) -> labels.Label:
    """Returns the conditions of every score on `game`."""
    spec = recipes.game(game, self._rules(game)).spec
    return labels.make(spec, opponents=players.load(_PURE, spec))

  def training(self, arm: design_lib.Arm) -> list[recipes.Recipe]:
    """Returns a job for each run folder: train it, then score it."""
    settings = {**arm.defaults, **self.settings, **arm.changes}
    settings["evaluation.opponents"] = "pure"
    jobs = []
    for seed in range(self.seed, self.seed + arm.folders):
      name = f"{arm.game}/{arm.experiment}/{arm.name}/seed_{seed}"
      own: dict[str, Any] = {"recipe": self.design.recipe, "report": False}
      own |= {"seed": seed, "logdir": name}
      train = self._train("population", arm.game, own, settings)
      score = self._play(
        "evaluate",
        arm.game,
        player=name,
        opponents="pure",
        episodes=self._scale(arm.game).episodes,
        seed=seed,
        output=f"{name}/{SCORE}",
      )
      jobs.append(self._job(name, [train, score], self._seconds(train)))
    return jobs

  def tournament(self) -> recipes.Recipe:
    needs = [job for agent in design_lib.MAIN for job in self._self_play(agent)]
    name, episodes = "rws/tournament", self._scale("rws").pair_episodes
    names = f"{','.join(job.name for job in needs)},holdout"
    call = self._play(
      "tournament", players=names, episodes=episodes, output=name
    )
    size = 14 + len(needs) * run_of(needs[0].calls[0]).population_size
    seconds = math.comb(size, 2) * episodes / _GAMES_PER_CPU_SECOND
    return self._job(name, [call], seconds, needs)

  def options(self) -> recipes.Recipe:
    """Analyses OPRE's first population, so that no choice flatters it."""
    first, name = self._self_play("opre")[0], "rws/options"
    run, episodes = run_of(first.calls[0]), self._scale("rws").option_episodes
    call = self._play(
      "analyse",
      player=first.name,
      opponents="pure",
      episodes=episodes,
      output=name,
    )
    games = run.population_size * (run.network.options + 1) * 3 * episodes
    return self._job(name, [call], games / _GAMES_PER_CPU_SECOND, [first])

  def _scale(self, game: str) -> scales.Scale:
    return self.design.scale(game)

  def _jobs(self, experiment: str, game: str) -> Iterator[recipes.Recipe]:
    for arm in self.design.arms(experiment, game):
      yield from self.training(arm)
    if experiment == "holdout":
      yield self._holdout(game)
    elif experiment in design_lib.ANALYSES and game == "rws":
      yield getattr(self, experiment)()

  def _self_play(self, agent: str) -> list[recipes.Recipe]:
    arms = self.design.arms("generalise", "rws")
    return self.training(next(arm for arm in arms if arm.name == agent))

  def _holdout(self, game: str) -> recipes.Recipe:
    name, seed = f"{game}/holdout", _HOLDOUT_SEED_OFFSET + self.seed
    own = {"seed": seed, "logdir": f"{name}/run", **self._scale(game).holdout}
    own |= {"name": "fresh", "output": f"{name}/players"}
    train = self._train("holdout", game, own, self.settings)
    play = self._play(
      "tournament",
      game,
      players=own["output"],
      episodes=min(200, self._scale(game).pair_episodes),
      seed=seed,
      output=f"{name}/tournament",
    )
    return self._job(name, [train, play], self._seconds(train))

  def _train(
    self,
    command: str,
    game: str,
    arguments: dict[str, Any],
    settings: dict[str, Any],
  ) -> recipes.Call:
    arguments = {"preset": self.design.preset, "game": game, **arguments}
    settings = {**self._scale(game).settings, **settings}
    return recipes.Call(command, arguments, settings)

  def _play(self, command: str, game: str = "rws", **own: Any) -> recipes.Call:
    arguments = {"game": game, "seed": self.seed, **own}
    return recipes.Call(command, arguments, self._rules(game))

  def _rules(self, game: str) -> dict[str, Any]:
    settings = {**self._scale(game).settings, **self.settings}
    return {k: v for k, v in settings.items() if k.startswith("game.")}

  def _job(
    self,
    name: str,
    calls: Sequence[recipes.Call],
    seconds: float,
    needs: Sequence[recipes.Recipe] = (),
  ) -> recipes.Recipe:
    game = calls[0].arguments["game"]
    given = fingerprints.of_game(recipes.game(game, self._rules(game)).spec)
    given["the shipped holdout"] = _shipped(game)
    return recipes.Recipe(self.root, name, calls, seconds, needs, given)

  def _seconds(self, call: recipes.Call) -> float:
    run = run_of(call)
    return run.population_size * run.num_steps / self._scale(run.game).rate


@functools.cache
def _shipped(game: str) -> str:
  paths = shipped.paths(game)
  return fingerprints.of_files(paths[n] for n in shipped.sets(game)["holdout"])


def run_of(call: recipes.Call, *begun: pathlib.Path) -> config.Run:
  """Returns the settings with which a call trains, or resumes such a folder."""
  shaping = ("preset", "game", "recipe", "seed", "pure", "free")
  named = {k: v for k, v in call.arguments.items() if k in shaping}
  if call.command == "holdout":
    return holdout.run_of(settings=call.settings, **named)
  asked = run_settings.asked(None, named, call.settings)
  return run_settings.load(asked, run_settings.begun(begun))
