"""Policy-space response oracles (Lanctot et al., 2017), in one folder.

psro.json        see `history`
response_<k>/    the run that trained the k-th response
response_<k>_*/  further tries at it, as `responses` makes them
tournament/      the meta-game, as `opre tournament` leaves it
"""

from collections.abc import Mapping, Sequence
import dataclasses
import itertools
import pathlib

from opre.agents import players as players_lib
from opre.agents import table
from opre.core import config
from opre.core import cpu_count
from opre.core import errors
from opre.core import fingerprints
from opre.core import game as game_lib
from opre.core import labels
from opre.core import narration
from opre.core import policy
from opre.core import seeding
from opre.core import settings
from opre.experiments import scored_runs
from opre.experiments.evaluation import standings
from opre.experiments.evaluation import tournament_run
from opre.experiments.psro import exploitability
from opre.experiments.psro import history as history_lib
from opre.experiments.psro import responses
from opre.runs import folder as folder_lib
from opre.runs import reuse

TOURNAMENT = "tournament"

_DIGITS = 6  # A resume must find the same weights, whatever its linear algebra.


class Psro:
  """A population that gains one best response at a time.

  Its caller holds the folder's lock.

  Attributes:
    history: What is finished, which is also on disk.
  """

  def __init__(
    self,
    run: config.Run,
    game: game_lib.Game,
    initial_population: Sequence[policy.Player],
    start: history_lib.Start,
    folder: pathlib.Path,
    further: responses.Further | None = None,
  ):
    """Starts in `folder`, or resumes from it.

    Args:
      run: How each response trains, but for its opponents and its own seed.
      game: What to play.
      initial_population: The first population.
      start: What identifies them, and the sizes of the measurements.
      folder: It exists.
      further: What else tries to answer each mixture, beside `run`.
    """
    self._run, self._game, self._folder = run, game, folder
    self._further = further
    self._initial_population = list(initial_population)
    self._has_own_network = table.get(run.agent).network is not None
    self._inputs = (
      fingerprints.of_game(game.spec)
      | fingerprints.of_code(run.agent)
      | fingerprints.of_players(initial_population)
    )
    stored = history_lib.read(folder)
    first = self._run_folder(1)
    if stored and (stored.iterations or first.exists()):
      _check_start(folder, stored.start, start)
      self.history = stored
      like = first.config()
      seated = {"opponents": like.opponents, "seed": self._seed("training", 1)}
      seated["acting.opponent_weights"] = like.acting.opponent_weights
      first.check(settings.updated(run, seated))
      for each in stored.iterations:
        self._check(each)
    elif not stored and not first.exists() and (folder / TOURNAMENT).exists():
      raise errors.UserError(
        f"PSRO would replace {folder / TOURNAMENT}. Choose another --logdir."
      )
    else:
      self.history = history_lib.History(start=start)
      history_lib.save(folder, self.history)

  def grow(self, iterations: int) -> None:
    """Adds responses until there are so many.

    The last trains on if `num_steps` has risen past it, and gets any further
    tries that it lacks. Once another has begun to answer it, a response stays
    as it is.
    """
    if done := self.history.iterations:
      narration.say(f"Resuming after iteration {len(done)}.")
    is_answered = self._run_folder(len(done) + 1).exists()
    is_last = len(done) == iterations and not is_answered
    if is_last and self._falls_short(done[-1]):
      self.history = dataclasses.replace(self.history, iterations=done[:-1])
    for number in range(len(self.history.iterations) + 1, iterations + 1):
      mixture = self.mixture()
      against = history_lib.mixture_text(mixture)
      narration.say(f"Iteration {number} of {iterations}: {against}")
      self.respond(mixture)
      if number < iterations:
        narration.say(f"\n{self.text()}\n")

  def text(self) -> str:
    """Returns the table of responses, under its label."""
    label = labels.make(self._game.spec, opponents=self._initial_population)
    return f"{label.text()}\n{history_lib.text(self.history)}"

  def population(self) -> list[policy.Player]:
    return self._initial_population + [
      self._load(each.response, self._folder / each.snapshot)
      for each in self.history.iterations
    ]

  def solve(self) -> standings.Tournament:
    """Brings the meta-game up to date with the population."""
    return tournament_run.solve(
      self._game,
      self.population(),
      self.history.start.pair_episodes,
      self._run.seed,
      # Other processes could not find such a response by its short name.
      1 if self._has_own_network else cpu_count.available(),
      self._folder / TOURNAMENT,
      quiet=True,
    )

  def mixture(self) -> dict[str, float]:
    """Returns the weight of each player that the next response must beat."""
    start = self.history.start
    if start.weights and not self.history.iterations:
      weights = dict(zip(start.players, start.weights, strict=True))
    else:
      weights = self.solve().summary.weights
    rounded = {name: round(w, _DIGITS) for name, w in weights.items()}
    return {name: weight for name, weight in rounded.items() if weight}

  def respond(self, mixture: Mapping[str, float]) -> None:
    """Trains the responses to `mixture`, and scores and adds the best."""
    number = len(self.history.iterations) + 1
    folder = self._run_folder(number)
    tries = self._tries(number, mixture)
    for name, run in tries.items():
      folder_lib.Folder(self._folder / name).check(run)
    paths = {}
    for name, run in tries.items():
      place = folder_lib.Folder(self._folder / name)
      paths[name] = scored_runs.train(run, self._game.spec, place)
    by_name = {player.name: player for player in self.population()}
    opponents = [by_name[name] for name in mixture]

    def score(path: pathlib.Path, use: str) -> history_lib.Estimate:
      return exploitability.estimate(
        self._game,
        self._load(folder.path.name, path),
        opponents,
        list(mixture.values()),
        self.history.start.episodes,
        self._seed(use, number),
      )

    best, *others = itertools.chain(*paths.values())
    tried = {}
    if others:  # The episodes that choose it would flatter it.
      gain = {p: score(p, "choice").exploitability for p in (best, *others)}
      best = max(gain, key=gain.__getitem__)
      tried = {name: max(gain[p] for p in each) for name, each in paths.items()}
    response = self._load(folder.path.name, best)
    iteration = history_lib.Iteration(
      response=folder.path.name,
      snapshot=best.relative_to(self._folder).as_posix(),
      steps=int(best.stem),
      mixture=dict(mixture),
      estimate=score(best, "estimate"),
      label=labels.make(self._game.spec, [response], opponents),
      inputs=self._inputs | fingerprints.of_players([response]),
      unchecked=not reuse.read(folder.path)
      or any(each.unchecked for each in self.history.iterations),
      tried=tried,
    )
    self.history = dataclasses.replace(
      self.history, iterations=(*self.history.iterations, iteration)
    )
    history_lib.save(self._folder, self.history)

  def _tries(
    self, number: int, mixture: Mapping[str, float]
  ) -> dict[str, config.Run]:
    """Returns the runs that try to beat `mixture`, by their folders' names."""
    further = self._further(mixture) if self._further else {}
    runs = {"": self._run} | {f"_{name}": run for name, run in further.items()}
    seated = {
      "opponents": ",".join(map(self._reference, mixture)),
      "acting.opponent_weights": tuple(mixture.values()),
    }
    return {
      self._run_folder(number).path.name + suffix: settings.updated(
        run, seated | {"seed": self._seed(f"training{suffix}", number)}
      )
      for suffix, run in runs.items()
    }

  def _falls_short(self, last: history_lib.Iteration) -> bool:
    asked = self._tries(len(self.history.iterations), last.mixture)
    untried = asked.keys() - {last.response, *last.tried}
    return last.steps < self._run.num_steps or bool(untried)

  def _check(self, iteration: history_lib.Iteration) -> None:
    """Refuses to go on from an estimate that no longer stands."""
    response = self._load(iteration.response, self._folder / iteration.snapshot)
    now = self._inputs | fingerprints.of_players([response])
    has_record = reuse.read(self._folder / iteration.response)
    recorded = [iteration.response] if has_record else []
    if stale := reuse.judge(iteration.inputs, now, recorded).stale:
      raise errors.UserError(
        f"PSRO in {self._folder} found {iteration.response} with other inputs: "
        f"{stale}. Restore them, or choose another --logdir."
      )

  def _seed(self, use: str, number: int) -> int:
    return seeding.derive(self._run.seed, "psro", use, number)

  def _run_folder(self, number: int) -> folder_lib.Folder:
    return folder_lib.Folder(self._folder / f"response_{number}")

  def _load(self, name: str, path: pathlib.Path) -> policy.Player:
    player = players_lib.from_snapshot(
      name, path, self._game.spec, agent=self._run.agent
    )
    info = {**player.info, "population": "responses"}
    return dataclasses.replace(player, info=info)

  def _reference(self, name: str) -> str:
    """Returns the text from which an actor loads a player."""
    for each in self.history.iterations:
      if each.response == name:
        agent = f",agent={self._run.agent}" if self._has_own_network else ""
        return f"{(self._folder / each.snapshot).resolve()}{agent}"
    return name


def _check_start(
  folder: pathlib.Path, stored: history_lib.Start, asked: history_lib.Start
) -> None:
  if list(stored.players) != list(asked.players):
    difference = f"other --players, {','.join(stored.players):.200}"
  elif stored.players != asked.players:
    names = [n for n in asked.players if stored.players[n] != asked.players[n]]
    difference = f"other weights of {', '.join(names):.200}"
  else:
    for name in ("weights", "episodes", "pair_episodes"):
      if (value := getattr(stored, name)) != getattr(asked, name):
        difference = f"--{name}={'nash' if value is None else value!s:.100}"
        break
    else:
      return
  raise errors.UserError(
    f"PSRO in {folder} began with {difference}. Repeat its settings to resume "
    "it, or choose another --logdir."
  )
