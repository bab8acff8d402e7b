"""Turns experiments into jobs, all of them checked before any starts."""

from collections.abc import Callable, Iterator, Sequence
import dataclasses
import functools
import json
import math
import pathlib

from opre.agents import players
from opre.agents import shipped
from opre.core import config
from opre.core import errors
from opre.core import fingerprints
from opre.core import game as game_lib
from opre.core import labels
from opre.experiments.paper import design
from opre.experiments.paper import recipes
from opre.experiments.training import checks
from opre.experiments.training import run_flags
from opre.experiments.training import run_inputs
from opre.launchers import game_flags
from opre.launchers import holdout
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
    preset: A key of `design.SCALES`.
    seed: Of each agent's first run. Its other runs count up from it.
    flags: The user's, for every command that trains.
  """

  root: pathlib.Path
  preset: str
  seed: int
  flags: Sequence[str]

  def jobs(
    self, experiments: Sequence[str], games: Sequence[str]
  ) -> list[recipes.Recipe]:
    """Returns the jobs in order, each after those that it needs."""
    found: dict[str, recipes.Recipe] = {}
    for game in games:
      for experiment in experiments:
        for job in self._jobs(experiment, game):
          found |= {each.name: each for each in (*job.needs, job)}
    return list(found.values())

  def check(self, jobs: Sequence[recipes.Recipe]) -> None:
    """Refuses bad settings, and folders that hold other runs."""
    if folder_lib.Folder(self.root).exists():
      raise errors.UserError(
        f"{self.root} holds a run. Choose another --logdir."
      )
    say = functools.cache(print)  # Each note once, not once a job.
    others = self.jobs(list(design.EXPERIMENTS), design.GAMES)
    names = {job.name for job in jobs}
    # Those that are finished count in the results, whether asked for or not.
    for job in others:
      if job.is_finished() or job.name in names:
        self._check(job, say)

  def _check(self, job: recipes.Recipe, say: Callable[[str], None]) -> None:
    first = job.commands[0]
    if first[0] == "population":
      run, folder = _run(first), folder_lib.Folder(job.path)
    elif first[0] == "holdout":
      run = holdout.settings(recipes.parse(first))
      folder = folder_lib.Folder(job.path / "run")
    else:
      return
    run, game = checks.prepare(run, say)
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
    spec = _spec(tuple(self._game_flags(game)))
    return labels.make(spec, opponents=players.load(_PURE, spec))

  def training(self, arm: design.Arm) -> list[recipes.Recipe]:
    """Returns a job for each run folder: train it, then score it."""
    changes = {**arm.changes, "evaluation.opponents": "pure"}
    jobs = []
    for seed in range(self.seed, self.seed + arm.folders):
      name = f"{arm.game}/{arm.experiment}/{arm.name}/seed_{seed}"
      train = [
        "population",
        recipes.PLAIN,
        "--noreport",
        *self._training_flags(arm.experiment, arm.game, seed, name),
        *(f"--set={k}={_typed(v)}" for k, v in changes.items()),
      ]
      run = _run(train)
      score = [
        "evaluate",
        *self._game_flags(arm.game),
        f"--player={name}",
        "--opponents=pure",
        f"--episodes={self._scale(arm.game).episodes}",
        f"--seed={seed}",
        f"--output={name}/{SCORE}",
      ]
      seconds, given = self._seconds(run), self._given(arm.game)
      jobs.append(
        recipes.Recipe(self.root, name, [train, score], seconds, (), given)
      )
    return jobs

  def tournament(self) -> recipes.Recipe:
    needs = [job for agent in design.MAIN for job in self._self_play(agent)]
    name, episodes = "rws/tournament", self._scale("rws").pair_episodes
    command = [
      "tournament",
      *self._game_flags("rws"),
      f"--players={','.join(job.name for job in needs)},holdout",
      f"--episodes={episodes}",
      f"--seed={self.seed}",
      f"--output={name}",
    ]
    size = 14 + len(needs) * _run(needs[0].commands[0]).population_size
    seconds = math.comb(size, 2) * episodes / _GAMES_PER_CPU_SECOND
    return recipes.Recipe(
      self.root, name, [command], seconds, needs, self._given("rws")
    )

  def options(self) -> recipes.Recipe:
    """Analyses OPRE's first population, so that no choice flatters it."""
    first, name = self._self_play("opre")[0], "rws/options"
    run, episodes = _run(first.commands[0]), self._scale("rws").option_episodes
    command = [
      "analyse",
      *self._game_flags("rws"),
      f"--player={first.name}",
      "--opponents=pure",
      f"--episodes={episodes}",
      f"--seed={self.seed}",
      f"--output={name}",
    ]
    games = run.population_size * (run.network.options + 1) * 3 * episodes
    seconds = games / _GAMES_PER_CPU_SECOND
    return recipes.Recipe(
      self.root, name, [command], seconds, [first], self._given("rws")
    )

  def _scale(self, game: str) -> design.Scale:
    return design.scale_of(self.preset, game)

  def _jobs(self, experiment: str, game: str) -> Iterator[recipes.Recipe]:
    for arm in design.arms(self.preset, experiment, game):
      yield from self.training(arm)
    if experiment == "holdout":
      yield self._holdout(game)
    elif experiment in ("tournament", "options") and game == "rws":
      yield getattr(self, experiment)()

  def _self_play(self, agent: str) -> list[recipes.Recipe]:
    arms = design.arms(self.preset, "generalise", "rws")
    return self.training(next(arm for arm in arms if arm.name == agent))

  def _holdout(self, game: str) -> recipes.Recipe:
    name, seed = f"{game}/holdout", _HOLDOUT_SEED_OFFSET + self.seed
    train = [
      "holdout",
      *self._training_flags("holdout", game, seed, f"{name}/run"),
      *self._scale(game).holdout_flags,
      "--name=fresh",
      f"--output={name}/players",
    ]
    play = [
      "tournament",
      *self._game_flags(game),
      f"--players={name}/players",
      f"--episodes={min(200, self._scale(game).pair_episodes)}",
      f"--seed={seed}",
      f"--output={name}/tournament",
    ]
    seconds = self._seconds(holdout.settings(recipes.parse(train)))
    return recipes.Recipe(
      self.root, name, [train, play], seconds, (), self._given(game)
    )

  def _training_flags(
    self, experiment: str, game: str, seed: int, logdir: str
  ) -> list[str]:
    scale = self._scale(game)
    return [
      f"--preset={self.preset}",
      f"--game={game}",
      f"--seed={seed}",
      f"--logdir={logdir}",
      *scale.flags,
      *scale.experiment_flags.get(experiment, ()),
      *self.flags,
    ]

  def _game_flags(self, game: str) -> list[str]:
    flags = (*self._scale(game).flags, *self.flags)
    return [f"--game={game}", *(f for f in flags if f[:11] == "--set=game.")]

  def _given(self, game: str) -> fingerprints.Inputs:
    spec = _spec(tuple(self._game_flags(game)))
    return fingerprints.of_game(spec) | {"the shipped holdout": _shipped(game)}

  def _seconds(self, run: config.Run) -> float:
    return run.population_size * run.num_steps / self._scale(run.game).rate


@functools.cache
def _spec(flags: tuple[str, ...]) -> game_lib.GameSpec:
  return game_flags.load(recipes.parse(["evaluate", *flags])).spec


@functools.cache
def _shipped(game: str) -> str:
  paths = shipped.paths(game)
  return fingerprints.of_files(paths[n] for n in shipped.sets(game)["holdout"])


def _run(command: recipes.Command) -> config.Run:
  return run_flags.load(recipes.parse(command))


def _typed(value: object) -> str:
  return value if isinstance(value, str) else json.dumps(value)
