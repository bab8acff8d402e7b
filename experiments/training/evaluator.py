"""Scores every snapshot of a run as it appears."""

import time

from opre.agents import loggers
from opre.agents import players
from opre.core import config
from opre.core import game as game_lib
from opre.core import seeding
from opre.experiments.evaluation import scoring
from opre.experiments.training import yardsticks
from opre.runs import folder as folder_lib
from opre.runs import records

_POLL_SECONDS = 0.5


class Evaluator:
  """Reads snapshots and writes scores. It has no link to any learner."""

  def __init__(
    self, run: config.Run, game: game_lib.Game, folder: folder_lib.Folder
  ):
    self._run, self._game = run, game
    self._members = [folder.member(n) for n in range(run.population_size)]
    self._opponents = players.load(run.evaluation.opponents, game.spec)
    self._yardsticks = yardsticks.Yardsticks(run, game)
    self._scored, self._events = [], []
    for member in self._members:
      records.cut(member.evaluation, max(member.snapshot_steps(), default=-1))
      last = records.last(member.evaluation)
      self._scored.append(last["steps"] if last else -1)
      self._events.append(
        loggers.TensorBoard(
          member.events / "evaluation", "evaluation/", self._scored[-1]
        )
      )
    self._next_look = 0.0

  @property
  def finished(self) -> bool:
    return min(self._scored) >= self._run.num_steps

  def step(self) -> bool:
    """Scores the earliest snapshot that has no score, if there is one."""
    if time.monotonic() < self._next_look:
      return False
    waiting = [
      (steps, index)
      for index, member in enumerate(self._members)
      for steps in member.snapshot_steps()
      if steps > self._scored[index]
    ]
    if not waiting:
      self._next_look = time.monotonic() + _POLL_SECONDS
      return False
    steps, index = min(waiting)
    run, member = self._run, self._members[index]
    player = players.from_snapshot(
      f"member {index}",
      member.snapshot(steps),
      self._game.spec,
      agent=run.agent,
    )
    seed = seeding.derive(run.seed, "evaluation", index, steps)
    score = scoring.score(
      self._game, [player], self._opponents, run.evaluation.episodes, seed
    )
    del score["rules"], score["player"], score["by_player"]  # Known from here.
    score["by_opponent"] = {
      name: {key: figures[key] for key in ("episodes", "mean_return")}
      for name, figures in score["by_opponent"].items()
    }
    record = {"steps": steps, "opponents": run.evaluation.opponents, **score}
    record |= self._yardsticks.measure(player, member, seed)
    records.append(member.evaluation, record)
    shown = ("steps", "mean_return", "win_rate", "loss_rate", "victories")
    figures = {key: record.get(key) for key in (*shown, "nash_conv")}
    figures["return_against_past"] = record.get("past", {}).get("mean_return")
    self._events[index].write(figures)
    self._scored[index] = steps
    return True

  def close(self) -> None:
    for events in self._events:
      events.close()
