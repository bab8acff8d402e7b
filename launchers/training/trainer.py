"""Trains a run in its folder, from the first check to the last save."""

from collections.abc import Iterator
import contextlib
import importlib
import signal
import threading

from rich import console as console_lib

from opre.core import config
from opre.launchers.training import checks
from opre.launchers.training import graph
from opre.launchers.training import progress
from opre.runs import checkpoints
from opre.runs import folder as folder_lib


def console() -> console_lib.Console:
  """Returns a console on which text is never markup and lines never wrap."""
  return console_lib.Console(
    markup=False, highlight=False, emoji=False, soft_wrap=True
  )


class _Monitor:
  def __init__(self, display: progress.Display, output: console_lib.Console):
    self._display, self._output = display, output
    self.signal: int | None = None

  def tick(self) -> bool:
    self._display.update()
    return self.signal is not None

  def note(self, message: str) -> None:
    self._output.print(message)

  @contextlib.contextmanager
  def catching_signals(self) -> Iterator[None]:
    def catch(number: int, _: object) -> None:
      self.signal = number

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, catch) for number in numbers}
    try:
      yield
    finally:
      for number, handler in before.items():
        signal.signal(number, handler)


def train(run: config.Run, folder: folder_lib.Folder) -> None:
  """Trains `run` to its `num_steps`, or resumes it.

  Raises:
    UserError: The settings or the folder are wrong.
    RunError: A learner failed.
    SystemExit: INT or TERM arrived. The run has saved and said so.
  """
  output = console()
  run, game = checks.prepare(run, output.print)
  with folder.claim(run):
    states = [checkpoints.load(member) for member in folder.members()]
    saved = [int(state["steps"]) if state else 0 for state in states]
    verb = "Training"
    if any(saved):
      verb = f"Resuming from {min(saved):,} steps:"
    output.print(
      f"{verb} {run.agent} on {run.game} against {run.opponents}, "
      f"{run.population_size} x {progress.short(run.num_steps)} steps, "
      f"{run.launch}, in {folder.path}"
    )
    backend = importlib.import_module(f"opre.launchers.backends.{run.launch}")
    display = progress.Display(run, folder, output)
    monitor = _Monitor(display, output)
    with monitor.catching_signals(), display:
      backend.launch(graph.build(run, game, folder), monitor)
  if monitor.signal is not None:
    steps = min(progress.steps(member) for member in folder.members())
    output.print(
      f"Stopped and saved at {steps:,} steps in {folder.path}. The same "
      "command resumes it."
    )
    raise SystemExit(128 + monitor.signal)
