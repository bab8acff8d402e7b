"""Plays all pairs, or reads a table, and gives payoffs, Nash and diversity."""

if __name__ == "__main__" and not __package__:  # Workers inherit the path.
  import _checkout  # noqa: F401

import pathlib
import re

import opre
from opre.core import errors
from opre.launchers import command
from opre.launchers import game_flags

_FOR_PLAYING = ("game", "set", "episodes", "workers")
_FOR_READING = ("kind", "out_of", "standard_errors")

FLAGS: command.Table = {
  "players": (
    str,
    "Two to 1,000 players, comma-separated: random, shipped players or sets,"
    " snapshots, run folders (all their members), package.module:name.",
  ),
  **game_flags.GAME,
  "episodes": (
    200,
    "For each pair, half from each seat; rounded up to an even number, at"
    " least 4. Raising it later plays only the extra ones.",
  ),
  "workers": (int, "Processes that play. Default: one a core."),
  "payoffs": (
    str,
    "A CSV table of up to 1,000 players, square or one pair a line, to analyse"
    " instead of playing. A cell is what its row wins from its column.",
  ),
  "kind": ("auto", "What --payoffs holds: payoffs, win_rates, counts or auto."),
  "out_of": (
    float,
    "What the wins in --payoffs are out of, draws included, such as 100 for"
    " percentages.",
  ),
  "standard_errors": (str, "A CSV table of those of --payoffs."),
  "bootstrap": (
    int,
    "Draws for the intervals; 0 for none. Default: 200, falling to 20 between"
    " 200 and about 630 players.",
  ),
  "seed": (0, "Fixes the episodes and the bootstrap."),
  "output": (
    str,
    "The folder for the results, from which a tournament resumes. Default:"
    " runs/tournament-<game>-<seed>, and none with --payoffs.",
  ),
}


def main(given: command.Given) -> None:
  players, payoffs = given.get("players") or None, given.get("payoffs") or None
  for name in _FOR_READING if players else _FOR_PLAYING:
    is_given = ("settings" if name == "set" else name) in given
    if is_given and bool(players) != bool(payoffs):
      mode = "--players" if players else "--payoffs"
      raise errors.UserError(
        f"--{name} does nothing with {mode}. Leave it out."
      )
  game, seed = given.get("game", "rws"), given.get("seed", 0)
  default = re.sub(r"[^\w.-]", "-", f"tournament-{game}-{seed}")
  output = given.get("output") or (players and f"runs/{default}")
  given |= {"players": players, "payoffs": payoffs, "output": output}
  print(opre.tournament(**game_flags.arguments(given), verbose=True))
  if output:
    print(f"The results are in {pathlib.Path(output).expanduser()}.")


if __name__ == "__main__":
  command.run("tournament", __doc__, FLAGS, main)
