"""Trains a run in its folder, from the first check to the last save."""

from collections.abc import Callable
import importlib
import time

from opre.core import config
from opre.core import game as game_lib
from opre.core import narration
from opre.distributed import native_log
from opre.experiments.training import checks
from opre.experiments.training import events
from opre.experiments.training import graph
from opre.experiments.training import listing
from opre.experiments.training import progress
from opre.experiments.training import run_inputs
from opre.experiments.training import stopping
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from opre.runs import records
from opre.runs import reuse

_TRIM_SECONDS = 5.0


class _Monitor:
  """A `program.Monitor`."""

  def __init__(
    self,
    folder: folder_lib.Folder,
    display: progress.Display,
    request: stopping.Request,
    callback: events.Callback | None,
    heading: progress.Heading,
  ):
    self._heading = heading
    self._display, self._request, self._callback = display, request, callback
    self._log = folder.path / "native.log"
    self._reader = events.Reader(folder) if callback else None
    self._next_trim, self._is_enough = 0.0, False

  def tell(self) -> None:
    """Hands the callback whatever is new."""
    if self._callback and self._reader:
      for event in self._reader.news():
        self._is_enough |= bool(self._callback(event))

  def tick(self) -> bool:
    has_begun = self._heading.show()
    self.tell()
    if self._is_enough or self._request.signal is not None:
      return True
    if has_begun:
      self._display.update()
    if time.monotonic() >= self._next_trim:
      self._next_trim = time.monotonic() + _TRIM_SECONDS
      native_log.trim(self._log)
    return False

  def note(self, message: str) -> None:
    narration.say(message)


def train(
  run: config.Run,
  folder: folder_lib.Folder,
  callback: events.Callback | None = None,
  wrap: Callable[[game_lib.Game], game_lib.Game] | None = None,
) -> None:
  """Trains `run` to its `num_steps`, or resumes it.

  A run that has come so far already is left exactly as it is. `wrap` may add
  pseudo-rewards to the game, and its caller must repeat it on a resume.

  Raises:
    UserError: The settings or the folder are wrong, or the disk is full.
    RunError: A learner failed, or another node kept failing.
    KeyboardInterrupt, SystemExit: See `stopping.Request.end`.
  """
  say = narration.say
  run, game = checks.prepare(run, say, folder)
  folder.check(run)
  saved = saved_steps(folder) if folder.exists() else None
  has_learned = run_inputs.steps_trained(folder)
  if has_learned and run_inputs.hold(run, game.spec, folder):
    say(f"Unchecked: this run's steps so far were {reuse.UNCHECKED}.")
  if saved and _is_complete(run, folder, saved):
    say(
      f"{folder.path} has already trained for {saved:,} steps. A larger "
      "--num_steps extends it."
    )
    return
  with stopping.listening() as request, folder.claim(run):
    if not has_learned:
      run_inputs.hold(run, game.spec, folder)
    for member in folder.members():
      for path in member.path.rglob(".*.partial"):  # From a kill during a save.
        path.unlink()
      if any(member.snapshot_steps()) and not member.checkpoint.exists():
        say(
          f"{member.checkpoint} is missing, so that member resumes from its "
          "last snapshot, with a new optimiser."
        )
    for line in listing.lines(run, game.spec):
      say(line)
    verb = "Training" if saved is None else f"Resuming from {saved:,} steps:"
    heading = progress.Heading(verb, run, folder)
    backend = importlib.import_module(f"opre.distributed.{run.launch}")
    program = graph.build(run, wrap(game) if wrap else game, folder)
    with heading, progress.Display(run, folder) as display:
      monitor = _Monitor(folder, display, request, callback, heading)
      backend.launch(program, monitor)
    monitor.tell()
    if request.signal is not None:
      request.end(f"at {saved_steps(folder) or 0:,} steps in {folder.path}")


def saved_steps(folder: folder_lib.Folder) -> int | None:
  """Returns the steps of the member that is furthest behind, if any saved."""
  states = map(checkpoints.load, folder.members())
  steps = [int(state["steps"]) if state else None for state in states]
  if all(each is None for each in steps):
    return None
  return min(each or 0 for each in steps)


def _is_complete(
  run: config.Run, folder: folder_lib.Folder, saved: int
) -> bool:
  """Whether every member has also written its last snapshot and score."""
  reached = [saved]
  for member in folder.members():
    reached.append(max(member.snapshot_steps(), default=0))
    if run.evaluation.episodes:
      reached.append((records.last(member.evaluation) or {}).get("steps", 0))
  return min(reached) >= run.num_steps
