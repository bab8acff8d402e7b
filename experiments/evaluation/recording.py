"""`opre.record`: an episode as a GIF, and the same in a terminal."""

import base64
from collections.abc import Iterator
import dataclasses
import os
import pathlib
import secrets

import numpy as np

from opre.agents import players
from opre.core import errors
from opre.core import labels
from opre.core import seeding
from opre.environments import gifs
from opre.environments import matches
from opre.experiments.evaluation import arguments
from opre.runs import destinations


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
  """One episode, which a notebook shows in motion.

  Attributes:
    gif: The file's content.
    names: The players', by seat.
    returns: [P], by seat.
    seed: It repeats the episode.
    summary: The label and the outcome, which `print` shows.
  """

  gif: bytes = dataclasses.field(repr=False)
  names: list[str]
  returns: np.ndarray
  seed: int
  summary: str

  def __str__(self) -> str:
    return self.summary

  def _repr_html_(self) -> str:
    encoded = base64.b64encode(self.gif).decode()
    return f'<img src="data:image/gif;base64,{encoded}">'


def record(
  player: players.Players = "random",
  opponents: players.Players = "random",
  *,
  game: arguments.Game = "rws",
  speed: float = gifs.SPEED,
  seed: int | None = None,
  output: str | os.PathLike[str] | None = None,
) -> Recording:
  """Records one episode of a built-in game.

  Args:
    player: Who takes seat 0, as for `opre.evaluate`. Of several, one is drawn.
    opponents: Drawn for the other seats, or `self`.
    game: A name, or a result of `opre.environments.make`.
    speed: Steps a second.
    seed: Repeats an episode. By default a new one.
    output: A `.gif` file to write.
  """
  series = Series(game, player, opponents, speed, seed, output)
  match = series.begin(is_recorded=True)
  gif = series.save(match.pictures())
  return Recording(gif, match.names, match.returns, series.seed, str(series))


class Series:
  """Matches with the seats drawn afresh. See `record` for the arguments."""

  def __init__(
    self,
    game: arguments.Game,
    player: players.Players,
    opponents: players.Players = "random",
    speed: float = gifs.SPEED,
    seed: int | None = None,
    output: str | os.PathLike[str] | None = None,
  ):
    self._game = matches.drawable(arguments.game(game))
    if not gifs.MIN_SPEED <= speed <= gifs.MAX_SPEED:
      raise errors.UserError(
        f"--speed must be from {gifs.MIN_SPEED} to {gifs.MAX_SPEED:g}."
      )
    self._speed, spec = speed, self._game.spec
    self._output = None if output is None else _checked(os.fspath(output))
    own = players.load(player, spec)
    others = arguments.opponents(opponents, "random", own, spec)
    self._pools = [own] + [others] * (spec.num_players - 1)
    self._label = labels.make(spec, own, others).text()
    self.seed = secrets.randbelow(10**6) if seed is None else seed
    self._rng = np.random.default_rng(seeding.derive(self.seed, "seats"))
    self._played: list[matches.Match] = []

  def begin(self, is_recorded: bool = False) -> matches.Match:
    """Returns the next match, before its first step."""
    seated = [pool[self._rng.integers(len(pool))] for pool in self._pools]
    seed = seeding.derive(self.seed, "episode", len(self._played))
    self._played.append(match := matches.Match(self._game, seated, seed))
    most = gifs.max_frames(match.render()) - 1 if is_recorded else None
    if most is not None and match.scene.rules.max_steps > most:
      raise errors.UserError(
        f"A GIF of this game holds at most {most} steps. Shorten the episode"
        f" with --set game.max_steps={most} or less."
      )
    return match

  def save(self, pictures: Iterator[np.ndarray]) -> bytes:
    """Returns a GIF, and writes it if there is an output."""
    label = f"{self._label}\n--seed={self.seed}"
    gif = gifs.encode(pictures, self._speed, label=label)
    if self._output:
      destinations.write(self._output, gifs.KIND, gif)
    return gif

  def __str__(self) -> str:
    lines = [self._label, f"{self._game.name}, --seed={self.seed}"]
    for match in self._played:
      how = "Ended" if match.over else "Stopped"
      scores = zip(match.names, match.returns, strict=True)
      returns = ", ".join(f"{name} {score:+z.4g}" for name, score in scores)
      lines.append(f"{how} at step {match.scene.steps}: {returns}")
    return "\n".join(lines + [f"Wrote {self._output}"] * bool(self._output))


def _checked(output: str) -> pathlib.Path:
  """Refuses a bad path now, and not after a person has played."""
  path = pathlib.Path(os.path.expanduser(output))
  if path.suffix.lower() != ".gif" or path.is_dir():
    raise errors.UserError(f"--output must name a .gif file, not {output!r}.")
  return destinations.check(path, gifs.KIND)
