"""Reads `transfer` runs, and compares their methods over seeds."""

import collections
from collections.abc import Iterator, Sequence
import dataclasses
import pathlib

import numpy as np

from opre.analysis import intervals
from opre.core import errors
from opre.core import labels
from opre.core import transfer
from opre.core import transfer_config
from opre.io import columns
from opre.runs import records
from opre.runs import reuse
from opre.runs import transfer_folder
from opre.runs import transfer_inputs

# Each method with one that it must beat for a finding to hold.
_PAIRS = (
  ("scratch", "blind"),
  ("joint", "scratch"),
  ("experts", "joint"),
  ("experts", "wrong_expert"),
  ("experts", "joint_longer"),
  ("opre", "baseline"),
  ("opre", "experts"),
  ("rainbow", "blind"),
  ("rainbow", "scratch"),
  ("rainbow_joint", "rainbow"),
  ("rainbow_joint_epsilon", "rainbow_joint"),
)


@dataclasses.dataclass(frozen=True)
class TransferRecords:
  """A `transfer` folder as it was when read.

  Attributes:
    name: The folder's.
    header: Its settings and levels.
    scores: By method and level, for the methods that have every level.
    selection: The mean validation score, by learner and checkpoint.
    joint: Each learner's metrics.
    votes: The router's, if it has been trained.
    options: How OPRE uses them, if it has been selected.
    gifs: By method.
    notes: What was left out as stale, and what is unchecked.
  """

  name: str
  header: transfer_folder.Header
  scores: dict[str, dict[str, transfer_folder.Score]]
  selection: dict[tuple[str, int], float]
  joint: dict[str, list[records.Record]]
  votes: transfer_folder.Votes | None
  options: transfer_folder.Options | None
  gifs: dict[str, pathlib.Path]
  notes: list[str]


def read(name: str, folder: transfer_folder.Folder) -> TransferRecords:
  if not (header := folder.header()):
    raise errors.UserError(f"{folder.path} holds no transfer run.")
  ledger, notes = transfer_inputs.Ledger(folder.path), {}

  def stands(path: pathlib.Path, start: str = "scratch") -> bool:
    # A score from before there were records names one of its sources itself.
    named = [] if start == "scratch" else [folder.path / start]
    verdict = ledger.judge(path, None if ledger.has(path) else named)
    part = path.parent.relative_to(folder.path).as_posix()
    if verdict.stale:
      notes[part] = (
        f"{name}: {part} is left out, since {verdict.stale}. Its stage does it "
        "again."
      )
    elif verdict.unchecked:
      notes[""] = f"Unchecked: results in {name} were {reuse.UNCHECKED}."
    return not verdict.stale

  def whole(
    path: pathlib.Path, levels: Sequence[str]
  ) -> dict[str, transfer_folder.Score]:
    found = {}
    for level in levels:
      file = path / f"{level}.json"
      score = transfer_folder.read(file, transfer_folder.Score)
      if not score or not stands(file, score.start):
        return {}
      found[level] = score
    return found

  votes = transfer_folder.read(folder.votes, transfer_folder.Votes)
  options = transfer_folder.read(folder.options, transfer_folder.Options)
  split = header.split
  scores = {
    path.name: found
    for path in sorted(folder.path.glob("test/*"))
    if (found := whole(path, split.test + split.unseen))
  }
  return TransferRecords(
    name,
    header,
    scores,
    {
      (path.parent.name, int(path.name)): _mean(found, split.validation)
      for path in sorted(folder.path.glob("select/*/[0-9]*"))
      if (found := whole(path, split.validation))
    },
    {
      path.parent.name: lines
      for path in sorted(folder.path.glob("joint/*/metrics.jsonl"))
      if (lines := records.read(path))
    },
    votes if votes and stands(folder.votes) else None,
    options if options and stands(folder.options) else None,
    {m: folder.gif(m) for m in scores if folder.gif(m).exists()},
    list(notes.values()),
  )


def grouped(runs: Sequence[TransferRecords]) -> list["Comparison"]:
  """Groups the runs that differ only in seed. A repeated seed counts once."""
  groups: dict[str, dict[int, TransferRecords]] = {}
  for run in runs:
    key = repr(dataclasses.replace(run.header.run, seed=0))
    groups.setdefault(key, {}).setdefault(run.header.run.seed, run)
  return [Comparison(list(group.values())) for group in groups.values()]


class Comparison:
  """Runs with the same settings. Each seed is one independent run."""

  def __init__(self, runs: Sequence[TransferRecords]):
    self.runs = runs
    self.settings, self.split = runs[0].header.run, runs[0].header.split
    self.names = sorted({method for run in runs for method in run.scores})
    scores = [x for run in runs for x in run.selection.values()]
    for run in runs:
      for by_level in run.scores.values():
        scores += [each.score for each in by_level.values()]
    self._digits = 0 if max(map(abs, scores), default=0) >= 100 else 3

  def notes(self) -> list[str]:
    """Returns the tables' label, and what is stale or unchecked."""
    run, stock = self.settings, transfer_config.Run()
    label = labels.Label(
      game=run.levels,
      rules_version=1,
      changed_rules=labels.differing(_rules(run), _rules(stock)),
      players=[],
      opponents=[],
    )
    steps = (
      f"Steps: up to {run.joint.steps:,} jointly, {run.expert_steps:,} for each"
      f" expert, and {run.tuning.steps:,} on each test level."
    )
    notes = [*label.lines(), steps, *(n for r in self.runs for n in r.notes)]
    if run.tuning.patience:
      notes.append(
        f"A learner gives up an episode after {run.tuning.patience:,} steps"
        " without a gain."
      )
    if run.scored == "validation":
      notes.append("The validation levels stand in for the test levels.")
    elif set(self.split.test) & {*self.split.train, *self.split.validation}:
      notes.append(
        "The test levels also served for training or for choosing a checkpoint,"
        " so their scores are too high for unseen levels."
      )
    return notes

  def of(self, method: str) -> list[dict[str, transfer_folder.Score]]:
    return [run.scores[method] for run in self.runs if method in run.scores]

  def methods(self) -> columns.Table:
    """Each method's score, and its gain on `joint` within each seed."""
    test, unseen = self.split.test, self.split.unseen
    rows = []
    for method in self.names:
      seeds = self.of(method)
      gains = [] if method == "joint" else self._gains(method, "joint")
      finished = np.mean([each[n].finished for each in seeds for n in test])
      rows.append(
        [
          method,
          str(len(seeds)),
          self._estimate([_mean(each, test) for each in seeds]),
          self._estimate(gains, "+"),
          f"{finished:.0%}",
          self._estimate([_mean(each, unseen) for each in seeds if unseen]),
        ]
      )
    header = ["method", "seeds", f"{self.settings.scored} score"]
    header += ["gain on joint", "finished", "unseen zones"]
    return columns.Table(header, rows)

  def pairs(self) -> columns.Table:
    """The gain of methods on their controls, within each seed."""
    rows = [
      [method, control, str(len(gains)), self._estimate(gains, "+")]
      for method, control in _PAIRS
      if (gains := self._gains(method, control))
    ]
    return columns.Table(["method", "against", "seeds", "gain"], rows)

  def options(self) -> columns.Table:
    """The options that q gives to some zone, and how well p guesses them."""
    rows = []
    for run in self.runs:
      if run.options and run.options.picks:
        best = {zone: np.argmax(q) for zone, q in run.options.q.items()}
        picks = np.array(list(run.options.picks.values()))
        right = [best[transfer.zone(level)] for level in run.options.picks]
        rows.append(
          [
            str(run.header.run.seed),
            f"{len(set(best.values()))} of {picks.shape[1]}",
            f"{np.mean([*map(max, run.options.q.values())]):.0%}",
            f"{picks[range(len(right)), right].sum() / picks.sum():.0%}",
            f"{np.bincount(right).max() / len(right):.0%}",
          ]
        )
    header = ["opre's seed", "options that q uses", "q's weight on its first"]
    return columns.Table([*header, "p picks it", "the commonest would"], rows)

  def selection(self) -> columns.Table:
    scores = collections.defaultdict(list)
    for run in self.runs:
      for key, score in run.selection.items():
        scores[key].append(score)
    rows = [
      [learner, f"{steps:,}", self._estimate(scores[learner, steps])]
      for learner, steps in sorted(scores)
    ]
    return columns.Table(["learner", "joint steps", "validation score"], rows)

  def router(self) -> columns.Table:
    """The router's accuracy, on levels that it did not learn from."""
    rows = []
    for name in ("validation", "test"):
      if cases := list(self.routed(getattr(self.split, name))):
        frames = np.mean([votes[zone] / votes.sum() for zone, votes in cases])
        right = sum(int(votes.argmax()) == zone for zone, votes in cases)
        rows.append([name, f"{frames:.1%}", f"{right} of {len(cases)}"])
    header = ["router, on levels it never saw", "frames", "votes won"]
    return columns.Table(header, rows)

  def routed(self, levels: Sequence[str]) -> Iterator[tuple[int, np.ndarray]]:
    """Yields the true zone and the votes, for each seed and level."""
    for votes in filter(None, (run.votes for run in self.runs)):
      for level in levels:
        if (
          level not in self.split.train and transfer.zone(level) in votes.zones
        ):
          zone = votes.zones.index(transfer.zone(level))
          yield zone, np.array(votes.levels[level])

  def _gains(self, method: str, control: str) -> list[float]:
    test = self.split.test
    return [
      _mean(run.scores[method], test) - _mean(run.scores[control], test)
      for run in self.runs
      if {method, control} <= run.scores.keys()
    ]

  def _estimate(self, values: Sequence[float], sign: str = "") -> str:
    """Returns a mean, with half of Student's 95% interval if it has one."""
    if not values:
      return ""
    mean, interval = float(np.mean(values)), intervals.student(values)
    return columns.estimate(mean, interval, f"{sign}z,.{self._digits}f", " +-")


def _rules(run: transfer_config.Run) -> dict[str, int]:
  return {
    "max_steps": run.max_steps,
    "max_levels": run.max_levels,
    "frame_size": run.network.frame_size,
  }


def _mean(
  scores: dict[str, transfer_folder.Score], levels: Sequence[str]
) -> float:
  return float(np.mean([scores[level].score for level in levels]))
