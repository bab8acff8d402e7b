"""Checks what PSRO is asked to start from, before anything is written."""

import math
import os
import pathlib

from opre.agents import players as players_lib
from opre.core import config
from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.experiments.psro import history
from opre.experiments.training import checks
from opre.io import payoff_csv
from opre.runs import destinations
from opre.runs import folder as folder_lib


def prepare(
  run: config.Run, names: str, iterations: int, folder: pathlib.Path
) -> tuple[config.Run, game_lib.Game, list[policy.Player]]:
  """Returns what `checks.prepare` does, and the players that `names` lists."""
  if run.opponents != names or run.acting.opponent_weights:
    raise errors.UserError(
      "PSRO chooses the opponents and their weights. Name the first ones with "
      "--players and --weights."
    )
  if folder_lib.Folder(folder).exists():
    raise errors.UserError(f"{folder} holds a run. Choose another --logdir.")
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


def weights(text: str, count: int) -> list[float] | None:
  """Reads `--weights` for `count` players: shares, or None for Nash's."""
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
