"""Play a game by keyboard, watch a player, or record a GIF.

opre play --opponents=holdout
opre play --game=arena --player=random --output=arena.gif
"""

if not __package__:
  import _checkout  # noqa: F401

import functools

from absl import flags

import opre
from opre.core import errors
from opre.core import policy
from opre.environments import gifs
from opre.environments import rendering
from opre.environments.viewer import keyboards
from opre.launchers import command
from opre.launchers import game_flags

_KEYBOARD = "keyboard"


def define_flags(values: flags.FlagValues) -> None:
  string = functools.partial(flags.DEFINE_string, flag_values=values)
  game_flags.define(values)
  values["game"].help = "rws, rws_lab2d or arena."
  string(
    "player",
    None,
    f"Who takes seat 0: {_KEYBOARD} (the default), or any player (with --output"
    " the default is random). From several, one is drawn each episode.",
  )
  string(
    "opponents",
    "random",
    "Comma-separated players, drawn for the other seats each episode, or self.",
  )
  flags.DEFINE_enum(
    "view",
    "own",
    ["own", "map"],
    "What the terminal shows first. The m key switches.",
    flag_values=values,
    case_sensitive=False,
  )
  flags.DEFINE_float(
    "speed",
    None,
    f"Steps a second, from {gifs.MIN_SPEED} to {gifs.MAX_SPEED:g}. By default"
    f" {gifs.SPEED:g}, and keyboard play waits for each key.",
    flag_values=values,
  )
  flags.DEFINE_integer(
    "seed", None, "Repeats a game. By default a new one.", flag_values=values
  )
  string("output", None, "A .gif file to record one episode in.")


def main(values: flags.FlagValues) -> None:
  if values.output is None or values.player == _KEYBOARD:
    _in_terminal(values)
  else:
    arguments = game_flags.arguments(values)
    del arguments["view"]
    print(opre.record(**arguments))


def _in_terminal(values: flags.FlagValues) -> None:
  from opre.environments.viewer import terminal  # Not every system has curses.
  from opre.experiments.evaluation import recording

  player, output = values.player, values.output
  keyboard = keyboards.Keyboard() if player in (None, _KEYBOARD) else None
  if keyboard and values.opponents == "self":
    raise errors.UserError(
      "--opponents=self needs a --player other than the keyboard."
    )
  player = policy.Player("you", keyboard) if keyboard else player
  speed = gifs.SPEED if values.speed is None else values.speed
  series = recording.Series(
    game_flags.load(values),
    player,
    values.opponents,
    speed,
    values.seed,
    output,
  )
  match = series.begin(is_recorded=bool(output))
  pace = values.speed if keyboard else speed
  with terminal.opened(keyboard, values.view == "map", pace) as screen:
    moments = screen.play(match)
    while screen.ask_for_another(match, offer=not output):
      screen.play(match := series.begin())
  if output:
    series.save(rendering.render(s, match.names, r) for s, r in moments)
  print(series)


if __name__ == "__main__":
  command.run("play", __doc__, define_flags, main)
