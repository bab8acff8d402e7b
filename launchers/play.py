"""Play a game by keyboard, watch a player, or record a GIF.

opre play --opponents=holdout
opre play --game=arena --player=random --output=arena.gif
"""

if not __package__:
  import _checkout  # noqa: F401


import opre
from opre.core import errors
from opre.core import policy
from opre.environments import gifs
from opre.environments import rendering
from opre.environments.viewer import keyboards
from opre.launchers import command
from opre.launchers import game_flags

_KEYBOARD = "keyboard"

FLAGS: command.Table = {
  **game_flags.GAME,
  "game": ("rws", "rws, rws_lab2d or arena."),
  "player": (
    str,
    f"Who takes seat 0: {_KEYBOARD} (the default), or any player (with --output"
    " the default is random). From several, one is drawn each episode.",
  ),
  "opponents": (
    "random",
    "Comma-separated players, drawn for the other seats each episode, or self.",
  ),
  "view": ("own", "What the terminal shows first: own or map. m switches."),
  "speed": (
    float,
    f"Steps a second, from {gifs.MIN_SPEED} to {gifs.MAX_SPEED:g}. By default"
    f" {gifs.SPEED:g}, and keyboard play waits for each key.",
  ),
  "seed": (int, "Repeats a game. By default a new one."),
  "output": (str, "A .gif file to record one episode in."),
}


def main(given: command.Given) -> None:
  arguments = game_flags.arguments(given)
  if (view := arguments.pop("view", "own").lower()) not in ("own", "map"):
    raise errors.unknown("view", view, ["own", "map"])
  if given.get("output") is not None and given.get("player") != _KEYBOARD:
    print(opre.record(**arguments))
    return
  from opre.environments.viewer import terminal  # Not every system has curses.
  from opre.experiments.evaluation import recording

  keyboard, pace = None, arguments.get("speed", gifs.SPEED)
  if given.get("player") in (None, _KEYBOARD):
    if given.get("opponents") == "self":
      raise errors.UserError(
        "--opponents=self needs a --player other than the keyboard."
      )
    keyboard, pace = keyboards.Keyboard(), given.get("speed")
    arguments["player"] = policy.Player("you", keyboard)
  series = recording.Series(**arguments)
  match = series.begin(is_recorded=bool(given.get("output")))
  with terminal.opened(keyboard, view == "map", pace) as screen:
    moments = screen.play(match)
    while screen.ask_for_another(match, offer=not given.get("output")):
      screen.play(match := series.begin())
  if given.get("output"):
    series.save(rendering.render(s, match.names, r) for s, r in moments)
  print(series)


if __name__ == "__main__":
  command.run("play", __doc__, FLAGS, main)
