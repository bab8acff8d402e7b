"""`opre.psro`, which checks all that it is asked before anything is written."""

from collections.abc import Sequence
import dataclasses
import math
import os
import pathlib
from typing import Any

from opre.agents import players as players_lib
from opre.core import config as config_lib
from opre.core import errors
from opre.core import fingerprints
from opre.core import game as game_lib
from opre.core import layers
from opre.core import narration
from opre.core import policy
from opre.core import values
from opre.experiments.evaluation import standings
from opre.experiments.psro import history
from opre.experiments.psro import psro as psro_lib
from opre.experiments.psro import responses
from opre.experiments.training import checks
from opre.experiments.training import naming
from opre.experiments.training import run_settings
from opre.io import columns
from opre.io import payoff_csv
from opre.runs import destinations
from opre.runs import folder as folder_lib
from opre.runs import locks

_DEFAULTS: dict[str, Any] = {
  "agent": "baseline",
  "population_size": 1,
  "acting.past_share": 0.0,
  "evaluation.episodes": 0,  # Progress shows the return against the mixture.
}
_LAPTOP: dict[str, Any] = {
  "num_steps": 10_000_000,
  "learner.cooldown": 0.4,
  "loss.entropy": 0.001,
}


@dataclasses.dataclass(frozen=True)
class Responses:
  """What PSRO has found.

  Attributes:
    path: Its folder.
    iterations: Each response, with the exploitability that it shows.
    meta_game: The tournament of the last population; None for `exploitability`.
    text: What `print` shows.
  """

  path: pathlib.Path
  iterations: tuple[history.Iteration, ...]
  meta_game: standings.Tournament | None
  text: str = dataclasses.field(repr=False)

  def __str__(self) -> str:
    return self.text

  def to_pandas(self) -> Any:
    """Returns each response's estimate."""
    return columns.Table.of(
      {"response": each.response, "steps": each.steps, **vars(each.estimate)}
      for each in self.iterations
    ).to_pandas()


def psro(
  *,
  players: Any = "random",
  iterations: int | None = None,
  exploitability: bool = False,
  weights: str | Sequence[float] | None = None,
  episodes: int = 4000,
  pair_episodes: int = 1000,
  logdir: layers.Path | None = None,
  config: layers.Path | None = None,
  settings: dict[str, Any] | None = None,
  verbose: bool = False,
  **named: Any,
) -> Responses:
  """Grows a population by best responses, or estimates its exploitability.

  The same call resumes, and one with more `iterations` goes on.

  Args:
    players: The first population, given as `opponents` is to `opre.train`.
    iterations: The responses to add; 3 by default.
    exploitability: Only estimates that of `players`, by the best of several
      responses, or by one if `agent` or `init` is given.
    weights: The first mixture: `nash`, `uniform`, or a number for each player.
      Default: `nash`, but `uniform` with `exploitability`.
    episodes: For each exploitability.
    pair_episodes: For each pair of the meta-game.
    logdir: The folder. Default: `runs/psro-<agent>-<game>-<preset>-<seed>`.
    config: As in `opre.train`.
    settings: As in `opre.train`.
    verbose: Whether to show progress.
    **named: As in `opre.train`. Each iteration tries `population_size`
      responses, 1 by default, of the agent `baseline` by default.
  """
  fingerprints.renew()
  if iterations is None:
    iterations = 1 if exploitability else 3
  elif exploitability:
    raise errors.UserError(
      "--exploitability makes one estimate. Leave out --iterations."
    )
  iterations = values.whole("iterations", iterations, 1)
  pair_episodes = values.whole("pair_episodes", pair_episodes, 4)
  asked = run_settings.asked(config, named, settings)
  defaults = _DEFAULTS | {"opponents": (names := naming.name_of(players))}
  if run_settings.load(asked, defaults).preset == "laptop":
    defaults |= _LAPTOP
  folder = run_settings.logdir(
    logdir, run_settings.load(asked, defaults), "psro-"
  )
  defaults = run_settings.begun([folder / "response_1"]) | defaults
  run = run_settings.load(asked, defaults)
  if weights is None:
    weights = "uniform" if exploitability else "nash"
  with narration.on(verbose):
    run, game, first = _prepare(run, names, iterations, folder)
    start = history.Start(
      players={each.name: each.info.get("fingerprint") for each in first},
      weights=_shares(weights, len(first)),
      episodes=values.whole("episodes", episodes, 2),
      pair_episodes=pair_episodes + pair_episodes % 2,
    )
    further = None
    given = asked.in_file | asked.given
    if exploitability and "agent" not in given and "init" not in given:
      further = responses.Further(asked, defaults, game.spec)
    with locks.claim(folder / ".psro.lock", "PSRO"):
      population = psro_lib.Psro(run, game, first, start, folder, further)
      population.grow(iterations)
      solved = None if exploitability else population.solve()
  found = population.history.iterations
  return Responses(folder, found, solved, population.text())


def _prepare(
  run: config_lib.Run, names: str, iterations: int, folder: pathlib.Path
) -> tuple[config_lib.Run, game_lib.Game, list[policy.Player]]:
  """Returns what `checks.prepare` does, and the players that `names` lists."""
  if run.opponents != names or run.acting.opponent_weights:
    raise errors.UserError(
      "PSRO chooses the opponents and their weights. Name the first ones with "
      "--players and --weights."
    )
  folder_lib.check_no_run(folder)
  kind = destinations.json_kind("PSRO", "format_version")
  destinations.check(folder / history.NAME, kind)
  if "," in os.path.realpath(folder):
    raise errors.UserError(
      f"{os.path.realpath(folder)} has a comma, so the responses in it could "
      "not be listed as players. Choose another --logdir."
    )
  run, game = checks.prepare(run)
  if game.spec.num_players < 2:
    raise errors.UserError(
      f"{game.spec.name} has one player, and so nobody to respond to. Use "
      "`opre population`."
    )
  initial_population = players_lib.load(names, game.spec)
  if len(initial_population) + iterations > payoff_csv.MAX_PLAYERS:
    raise errors.UserError(
      f"A meta-game has at most {payoff_csv.MAX_PLAYERS:,} players. Lower "
      "--iterations, or name fewer --players."
    )
  return run, game, initial_population


def _shares(given: str | Sequence[float], count: int) -> list[float] | None:
  """Reads `--weights` for `count` players: shares, or None for Nash's."""
  text = given if isinstance(given, str) else ",".join(map(str, given))
  text = text.strip().lower()
  if text == "nash" and count > 1:
    return None
  if text in ("nash", "uniform"):
    return [1 / count] * count
  try:
    numbers = [float(item) for item in text.strip("[]").split(",")]
  except ValueError:
    numbers = []
  total = sum(numbers)
  if len(numbers) != count or min(numbers) < 0 or not 0 < total < math.inf:
    raise errors.UserError(
      f"--weights takes nash, uniform, or {count} numbers (one for each player,"
      f" none negative, not all 0), not {text!r:.60}."
    )
  return [number / total for number in numbers]
