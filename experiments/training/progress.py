"""Shows how a run is going, from its folder alone."""

import collections
import datetime
import time

from rich import console as console_lib
from rich import live
from rich import progress_bar
from rich import table as table_lib

from opre.analysis import habits
from opre.core import config
from opre.core import narration
from opre.experiments.evaluation import scoring
from opre.io import columns
from opre.runs import folder as folder_lib
from opre.runs import records

_LIVE_SECONDS, _PLAIN_SECONDS = 1.0, 15.0
_WINDOW_SECONDS = 60


def short(number: float) -> str:
  """Returns 1234567 as 1.2M."""
  for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
    if number >= size:
      return f"{number / size:.1f}{suffix}"
  return f"{number:.0f}"


def duration(seconds: float) -> str:
  return str(datetime.timedelta(seconds=round(min(seconds, 1e12))))


def score_name(run: config.Run) -> str:
  if run.evaluation.episodes:
    return f"return against {run.evaluation.opponents}"
  return "training return"


def score(run: config.Run, member: folder_lib.Member) -> str:
  """Returns a member's latest score, with its 95% interval."""
  if not run.evaluation.episodes:
    value = (records.last(member.metrics) or {}).get("episode_return")
    return (
      "-" if value is None else format(value, scoring.return_style(run.game))
    )
  if not (last := records.last(member.evaluation)):
    return "-"
  return _estimate(run, last)


def _estimate(run: config.Run, figures: records.Record) -> str:
  style = scoring.return_style(run.game)
  return columns.estimate(
    figures["mean_return"], figures["return_ci95"], style, " +-"
  )


def yardstick(run: config.Run, member: folder_lib.Member) -> str:
  """Returns its NashConv, or else its return against its past, if any."""
  last = records.last(member.evaluation) or {}
  if "nash_conv" in last:
    return f"NashConv {last['nash_conv']:.3f}"
  if past := last.get("past"):
    return f"{_estimate(run, past)} against itself at {short(past['steps'])}"
  return ""


def steps(member: folder_lib.Member) -> int:
  return (records.last(member.metrics) or {}).get("steps", 0)


def doings(record: records.Record) -> str:
  """Returns what sets each option's episodes apart, if the run measures it."""
  return ", ".join(habits.habits(record))


class Heading:
  """A run's first line, which waits for the learners to name their devices."""

  def __init__(self, verb: str, run: config.Run, folder: folder_lib.Folder):
    self._paths = [member.device for member in folder.members()]
    self._is_shown = False
    self._text = (
      f"{verb} {run.agent} on {run.game} against {run.opponents}, "
      f"{run.population_size} x {short(run.num_steps)} steps, "
      f"{run.launch}, in {folder.path}"
    )

  def __enter__(self) -> None:
    self._clear()  # A launch that was killed may have left its own.

  def __exit__(self, *_: object) -> None:
    self._clear()

  def show(self) -> bool:
    """Prints it once, as soon as it can, and returns whether it has."""
    if not self._is_shown and all(path.exists() for path in self._paths):
      told = [path.read_text("utf-8").splitlines() for path in self._paths]
      names = [lines[0] for lines in told]
      where = f"learning on {names[0]}"
      if len(set(names)) > 1:
        where = ", ".join(f"learner {i} on {x}" for i, x in enumerate(names))
      narration.say(f"{self._text}, {where}")
      for note in dict.fromkeys(note for lines in told for note in lines[1:]):
        narration.say(note)
      self._is_shown = True
      self._clear()
    return self._is_shown

  def _clear(self) -> None:
    for path in self._paths:
      path.unlink(missing_ok=True)


class Display:
  """A live table on a terminal, and a plain line now and then elsewhere."""

  def __init__(self, run: config.Run, folder: folder_lib.Folder):
    console = console_lib.Console(  # Text is never markup, and never wraps.
      markup=False, highlight=False, emoji=False, soft_wrap=True
    )
    self._run, self._is_live = run, console.is_interactive and narration.is_on()
    self._members = [folder.member(n) for n in range(run.population_size)]
    self._live = live.Live(
      console=console, auto_refresh=False, transient=True, redirect_stderr=False
    )
    self._history: collections.deque[tuple[float, int]] = collections.deque()
    self._at_launch = [steps(member) for member in self._members]
    self._looked = self._printed = time.monotonic()
    self._stages = [""] * run.population_size

  def __enter__(self) -> "Display":
    if self._is_live:
      self._live.start()
      self._live.update("Starting...", refresh=True)
    return self

  def __exit__(self, *_: object) -> None:
    self._live.stop()

  def update(self) -> None:
    """Draws, if it is time to. It is cheap to call often."""
    now = time.monotonic()
    if now - self._looked < _LIVE_SECONDS:
      return
    self._looked = now
    latest = [records.last(member.metrics) or {} for member in self._members]
    done = [record.get("steps", 0) for record in latest]
    pace = self._pace(now, done)
    self._announce(latest)
    if self._is_live:
      self._live.update(
        console_lib.Group(self._table(latest), pace), refresh=True
      )
    elif now - self._printed >= _PLAIN_SECONDS:
      self._printed = now
      scores = ", ".join(score(self._run, member) for member in self._members)
      options = "; ".join(filter(None, map(doings, latest)))
      parts = [
        f"{short(min(done))} of {short(self._run.num_steps)} steps",
        pace,
        ", ".join(filter(None, dict.fromkeys(self._stages))),
        options and f"options: {options}",
        f"{score_name(self._run)}: {scores}",
        ", ".join(filter(None, self._yardsticks())),
      ]
      narration.say(" | ".join(filter(None, parts)))

  def _yardsticks(self) -> list[str]:
    return [yardstick(self._run, member) for member in self._members]

  def _announce(self, latest: list[records.Record]) -> None:
    """Leaves a lasting line whenever a member enters a stage."""
    for index, record in enumerate(latest):
      if (stage := habits.stage(record)) != self._stages[index] and stage:
        self._stages[index] = stage
        narration.say(
          f"Member {index} is {stage}, at {short(record['steps'])} steps."
          + f" {habits.NOTHING_FOUND}" * habits.found_nothing(record)
        )

  def _pace(self, now: float, done: list[int]) -> str:
    history, total = self._history, sum(done)
    if history and total < history[-1][1]:  # A resume cut the metrics back.
      history.clear()
    # Start-up is no part of the pace, so it counts once everyone has moved.
    moving = all(
      each != first or each >= self._run.num_steps
      for each, first in zip(done, self._at_launch, strict=True)
    )
    if moving and (not history or total > history[-1][1]):
      history.append((now, total))
    while len(history) > 2 and now - history[0][0] > _WINDOW_SECONDS:
      history.popleft()
    left = sum(max(0, self._run.num_steps - each) for each in done)
    if not left:
      return "finishing"
    if len(history) < 2:
      return "starting"
    (start, before), (end, after) = history[0], history[-1]
    rate = (after - before) / (end - start)
    return f"{short(rate)} steps/s, {duration(left / rate)} left"

  def _table(self, latest: list[records.Record]) -> console_lib.Group:
    run, notes, yardsticks = self._run, [], self._yardsticks()
    table = table_lib.Table("member", "", "steps", score_name(run), box=None)
    for index, member in enumerate(self._members):
      done = latest[index].get("steps", 0)
      table.add_row(
        str(index),
        progress_bar.ProgressBar(run.num_steps, done, width=24),
        f"{short(done)} of {short(run.num_steps)}",
        score(run, member),
        *[yardsticks[index]] * any(yardsticks),
      )
      if stage := self._stages[index]:
        options = doings(latest[index])
        notes.append(
          f"member {index}: {stage}" + (options and f" | options: {options}")
        )
    return console_lib.Group(table, *notes)
