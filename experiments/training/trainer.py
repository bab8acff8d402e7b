"""Trains a run in its folder, from the first check to the last save."""

import importlib
import pathlib
import time

from rich import console as console_lib

from opre.core import config
from opre.distributed import native_log
from opre.experiments.training import checks
from opre.experiments.training import graph
from opre.experiments.training import progress
from opre.experiments.training import run_inputs
from opre.experiments.training import stopping
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from opre.runs import records
from opre.runs import reuse

_TRIM_SECONDS = 5.0


def console() -> console_lib.Console:
  """Returns a console on which text is never markup and lines never wrap."""
  return console_lib.Console(
    markup=False, highlight=False, emoji=False, soft_wrap=True
  )


class _Monitor:
  def __init__(
    self,
    display: progress.Display,
    output: console_lib.Console,
    request: stopping.Request,
    log: pathlib.Path,
  ):
    self._display, self._output = display, output
    self._request, self._log = request, log
    self._next_trim = 0.0

  def tick(self) -> bool:
    if self._request.signal is not None:
      return True
    self._display.update()
    if time.monotonic() >= self._next_trim:
      self._next_trim = time.monotonic() + _TRIM_SECONDS
      native_log.trim(self._log)
    return False

  def note(self, message: str) -> None:
    self._output.print(message)


def train(run: config.Run, folder: folder_lib.Folder) -> None:
  """Trains `run` to its `num_steps`, or resumes it.

  A run that has come so far already is left exactly as it is.

  Raises:
    UserError: The settings or the folder are wrong, or the disk is full.
    RunError: A learner failed, or another node kept failing.
    SystemExit: INT, TERM or HUP arrived. The run has saved and said so.
  """
  output = console()
  run, game = checks.prepare(run, output.print, folder)
  folder.check(run)
  saved = _saved_steps(folder) if folder.exists() else None
  has_learned = run_inputs.steps_trained(folder)
  if has_learned and run_inputs.hold(run, game.spec, folder):
    output.print(f"Unchecked: this run's steps so far were {reuse.UNCHECKED}.")
  if saved and _is_complete(run, folder, saved):
    output.print(
      f"{folder.path} has already trained for {saved:,} steps. A larger "
      "--num_steps extends it."
    )
    return
  with stopping.listening() as request, folder.claim(run):
    if not has_learned:
      run_inputs.hold(run, game.spec, folder)
    _remove_partial_files(folder)
    for member in folder.members():
      if any(member.snapshot_steps()) and not member.checkpoint.exists():
        output.print(
          f"{member.checkpoint} is missing, so that member resumes from its "
          "last snapshot, with a new optimiser."
        )
    verb = "Training" if saved is None else f"Resuming from {saved:,} steps:"
    output.print(
      f"{verb} {run.agent} on {run.game} against {run.opponents}, "
      f"{run.population_size} x {progress.short(run.num_steps)} steps, "
      f"{run.launch}, in {folder.path}"
    )
    backend = importlib.import_module(f"opre.distributed.{run.launch}")
    program = graph.build(run, game, folder)
    with progress.Display(run, folder, output) as display:
      backend.launch(program, _Monitor(display, output, request, program.log))
    if request.signal is not None:
      output.print(
        f"Stopped and saved at {_saved_steps(folder) or 0:,} steps in "
        f"{folder.path}. The same command resumes it."
      )
      raise SystemExit(128 + request.signal)


def _saved_steps(folder: folder_lib.Folder) -> int | None:
  """Returns the steps of the member that is furthest behind, if any saved."""
  steps = []
  for member in folder.members():
    state = checkpoints.load(member)
    steps.append(int(state["steps"]) if state else None)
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


def _remove_partial_files(folder: folder_lib.Folder) -> None:
  """A process that is killed during a save leaves one behind."""
  for member in folder.members():
    for path in member.path.rglob(".*.partial"):
      path.unlink()
