"""Trains `baseline` against `validation`, and tells it what its opponent holds.

The player's own cell in its view, which is otherwise empty, shows the resource
that the opponent has most of, once that leads by two. All else is as in the
`exploit` experiment. So this shows whether finding that out is what holds the
agent back. With `--glimpse`, it has to remember what it was told.

    python tools/tell.py runs/told
"""

import argparse
import dataclasses
import pathlib

import numpy as np

from opre.core import game as game_lib
from opre.core import narration
from opre.environments.grid import rules
from opre.experiments.paper import scales
from opre.experiments.training import run_settings
from opre.experiments.training import trainer
from opre.runs import folder as folder_lib

_LEAD = 2


@dataclasses.dataclass(frozen=True)
class Told:
  """A game of two, whose players are told for `steps` steps of an episode."""

  plain: game_lib.Game
  steps: float

  @property
  def spec(self) -> game_lib.GameSpec:
    return self.plain.spec

  def batch(self, num_games: int, seed: int) -> game_lib.GameBatch:
    return _Games(self.plain.batch(num_games, seed), self.steps)


class _Games:
  def __init__(self, games: game_lib.GameBatch, steps: float):
    self.spec, self.num_games = games.spec, games.num_games
    self._games, self._steps = games, steps
    self._shown = np.zeros((games.num_games, 2))

  def advance(
    self, actions: np.ndarray, restart: np.ndarray
  ) -> game_lib.BatchedTimeStep:
    frame, given = self._games.advance(actions, restart), self.spec.rules
    theirs = frame.observation["inventory"][:, ::-1]
    is_clear = np.diff(np.sort(theirs))[..., -1] >= _LEAD
    self._shown[restart] = 0
    self._shown += is_clear
    view = frame.observation["view"].copy()
    view[..., given["view_ahead"], given["view_left"]] = np.where(
      is_clear & (self._shown <= self._steps),
      rules.Cell.ROCK + theirs.argmax(axis=2),
      rules.Cell.FLOOR,
    )
    return frame._replace(observation=frame.observation | {"view": view})


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("logdir", type=pathlib.Path)
  parser.add_argument("--num_steps", type=int, default=12_000_000)
  parser.add_argument("--seed", type=int, default=0)
  parser.add_argument(
    "--glimpse", type=float, default=np.inf, help="The steps that it is told."
  )
  flags = parser.parse_args()
  asked = {
    **scales.EXPLOITING["baseline"],
    "agent": "baseline",
    "opponents": "validation",
    "population_size": 1,
    "launch": "inline",
    "evaluation.episodes": 0,
    "num_steps": flags.num_steps,
    "seed": flags.seed,
  }
  with narration.on():
    trainer.train(
      run_settings.load(run_settings.asked(None, asked)),
      folder_lib.Folder(flags.logdir),
      wrap=lambda game: Told(game, flags.glimpse),
    )


if __name__ == "__main__":
  main()
