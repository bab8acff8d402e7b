"""Play a game by keyboard, watch a player, or record a GIF.

opre play --opponents=holdout
opre play --game=arena --player=random --output=arena.gif
"""

if not __package__:
  import _checkout  # noqa: F401

from collections.abc import Iterator, Sequence
import itertools
import os
import pathlib
import secrets

from absl import flags
import numpy as np

from opre.core import errors
from opre.core import game as game_lib
from opre.core import labels
from opre.core import policy
from opre.core import seeding
from opre.environments import gifs
from opre.environments import matches
from opre.environments import rendering
from opre.environments.viewer import keyboards
from opre.launchers import command
from opre.launchers import game_flags
from opre.runs import destinations

_KEYBOARD = "keyboard"
_SPEED = 10.0


def define_flags(values: flags.FlagValues) -> None:
  game_flags.define(values)
  values["game"].help = "rws, rws_lab2d or arena."
  flags.DEFINE_string(
    "player",
    None,
    f"Who takes seat 0: {_KEYBOARD} (the default), or any player (with --output"
    " the default is random). From several, one is drawn each episode.",
    flag_values=values,
  )
  flags.DEFINE_string(
    "opponents",
    "random",
    "Comma-separated players, drawn for the other seats each episode, or self.",
    flag_values=values,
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
    f" {_SPEED:g}, and keyboard play waits for each key.",
    flag_values=values,
  )
  flags.DEFINE_integer(
    "seed", None, "Repeats a game. By default a new one.", flag_values=values
  )
  flags.DEFINE_string(
    "output", None, "A .gif file to record one episode in.", flag_values=values
  )


def main(values: flags.FlagValues) -> None:
  game = matches.drawable(game_flags.load(values))
  speed = _SPEED if values.speed is None else values.speed
  if not gifs.MIN_SPEED <= speed <= gifs.MAX_SPEED:
    raise errors.UserError(
      f"--speed must be from {gifs.MIN_SPEED} to {gifs.MAX_SPEED:g}."
    )
  output = None if values.output is None else _checked_output(values.output)
  name = values.player
  if name is None:
    name = "random" if output else _KEYBOARD
  keyboard = keyboards.Keyboard() if name == _KEYBOARD else None
  seed = secrets.randbelow(10**6) if values.seed is None else values.seed
  own, others = _players(game.spec, keyboard or name, values.opponents)
  label = labels.make(game.spec, own, others).text()
  episodes = _episodes(game, own, others, seed)
  played = [next(episodes)]
  pictures = played[0].pictures()
  if output:
    _check_length(played[0])
  if keyboard or not output:
    from opre.environments.viewer import (
      terminal,  # Not every system has curses.
    )

    pace = values.speed if keyboard else speed
    with terminal.opened(keyboard, values.view == "map", pace) as screen:
      moments = screen.play(played[0])
      while screen.ask_for_another(played[-1], offer=not output):
        played.append(next(episodes))
        screen.play(played[-1])
    names = played[0].names
    pictures = (rendering.render(s, names, returns) for s, returns in moments)
  if output:
    gifs.write(output, pictures, speed, label=f"{label}\n--seed={seed}")
  print(f"{label}\n{game.name}, --seed={seed}")
  for match in played:
    print(_result(match))
  if output:
    print(f"Wrote {output}")


def _players(
  spec: game_lib.GameSpec, player: str | keyboards.Keyboard, opponents: str
) -> tuple[list[policy.Player], list[policy.Player]]:
  """Returns who may take seat 0, and who the other seats."""
  from opre.agents import players

  if isinstance(player, str):
    own = players.load(player, spec)
  elif opponents == "self":
    raise errors.UserError(
      "--opponents=self needs a --player other than the keyboard."
    )
  else:
    own = [policy.Player("you", player)]
  return own, own if opponents == "self" else players.load(opponents, spec)


def _episodes(
  game: game_lib.Game,
  own: Sequence[policy.Player],
  others: Sequence[policy.Player],
  seed: int,
) -> Iterator[matches.Match]:
  """Yields one match after another, with the seats drawn afresh."""
  rng = np.random.default_rng(seeding.derive(seed, "seats"))
  for episode in itertools.count():
    pools = [own] + [others] * (game.spec.num_players - 1)
    seated = [pool[rng.integers(len(pool))] for pool in pools]
    yield matches.Match(game, seated, seeding.derive(seed, "episode", episode))


def _result(match: matches.Match) -> str:
  how = "Ended" if match.over else "Stopped"
  scores = zip(match.names, match.returns, strict=True)
  returns = ", ".join(f"{name} {score:+z.4g}" for name, score in scores)
  return f"{how} at step {match.scene.steps}: {returns}"


def _checked_output(text: str) -> pathlib.Path:
  """Refuses a bad path now, and not after a person has played."""
  path = pathlib.Path(os.path.expanduser(text))
  if path.suffix.lower() != ".gif" or path.is_dir():
    raise errors.UserError(f"--output must name a .gif file, not {text!r}.")
  return destinations.check(path, gifs.KIND)


def _check_length(match: matches.Match) -> None:
  most = gifs.max_frames(match.render()) - 1
  if match.scene.rules.max_steps > most:
    raise errors.UserError(
      f"A GIF of this game holds at most {most} steps. Shorten the episode with"
      f" --set game.max_steps={most} or less."
    )


if __name__ == "__main__":
  command.run("play", __doc__, define_flags, main)
