"""`opre.train`, and the run that it returns."""

import dataclasses
import pathlib
import time
from typing import Any

import opre
from opre import environments
from opre.core import config as config_lib
from opre.core import errors
from opre.core import fingerprints
from opre.core import layers
from opre.core import narration
from opre.experiments.training import events
from opre.experiments.training import run_settings
from opre.experiments.training import summary
from opre.experiments.training import trainer
from opre.io import columns
from opre.runs import folder as folder_lib
from opre.runs import records


@dataclasses.dataclass(frozen=True)
class TrainedRun:
  """A run folder. As a player, it is its members' newest weights.

  Attributes:
    path: The folder.
    config: Every setting.
    steps: Those of the member that has learned from the fewest.
    scores: Each member's last mean return against `evaluation.opponents`, or
      None if it has not been scored.
    text: What `print` shows.
  """

  path: pathlib.Path
  config: config_lib.Run = dataclasses.field(repr=False)
  steps: int
  scores: list[float | None]
  text: str = dataclasses.field(repr=False)

  def __fspath__(self) -> str:
    return str(self.path)

  def __str__(self) -> str:
    return self.text

  def to_pandas(self, kind: events.Kind = "evaluation") -> Any:
    """Returns each member's `evaluation` scores or `metrics`, by steps."""
    return columns.Table.of(
      {"member": index, **line}
      for index, member in enumerate(folder_lib.Folder(self).members())
      for line in records.read(getattr(member, kind))
    ).to_pandas()


def train(
  *,
  logdir: layers.Path | None = None,
  config: layers.Path | None = None,
  settings: dict[str, Any] | None = None,
  callback: events.Callback | None = None,
  report: bool | None = False,
  verbose: bool = False,
  **named: Any,
) -> TrainedRun:
  """Trains a population, or resumes the one in `logdir`.

  The preset is changed by `config`, then by `named`, then by `settings`. A run
  stores an object by its `module:name`, so define one in a module that you
  import, and not in the script or the notebook itself.

  Args:
    logdir: The run folder. Default: `runs/<agent>-<game>-<preset>-<seed>`.
    config: A TOML file of settings.
    settings: By dotted name, such as `{"loss.discount": 0.99}`.
    callback: Is given an `Event` for each new line of metrics and each score.
      If it returns True, the run saves and the call returns.
    report: Whether to write `report.html` and `episode.gif` after training.
      With None, every preset but `smoke` does.
    verbose: Whether to show progress.
    **named: `agent` (a name or a `table.Agent`), `game` (a name, a game or its
      factory), `preset`, `recipe`, `population_size`, `num_steps`,
      `num_actors`, `seed`, `launch`, and `opponents` and `init` (names, paths,
      earlier runs, policy classes, or a list of these).

  Raises:
    UserError: The settings or the folder are wrong, or the disk is full.
    RunError: A learner failed, or another node kept failing.
    KeyboardInterrupt: Ctrl-C was pressed. The run has saved.
  """
  started = time.monotonic()
  fingerprints.renew()
  asked = run_settings.asked(config, named, settings)
  path = run_settings.logdir(logdir, run_settings.load(asked))
  run = run_settings.load(asked, run_settings.begun([path]))
  folder = folder_lib.Folder(path)
  starts = folder.starts() if folder.exists() else 0
  with narration.on(verbose):
    trainer.train(run, folder, callback)
  wanted = run.preset != "smoke" if report is None else report
  made = _exhibit(folder) if wanted and folder.starts() > starts else []
  lasts = [records.last(each.evaluation) or {} for each in folder.members()]
  return TrainedRun(
    path,
    folder.config(),
    trainer.saved_steps(folder) or 0,
    [last.get("mean_return") for last in lasts],
    summary.text(folder, time.monotonic() - started, made),
  )


def _exhibit(folder: folder_lib.Folder) -> list[str]:
  """Writes the report and one episode, and returns a line about each."""
  run, lines = folder.config(), []
  paths = {"report": folder.path / "report.html"}
  if run.game in environments.NAMES:  # Only those can be drawn.
    paths["episode"] = folder.path / "episode.gif"
  opponents = run.evaluation.opponents if run.evaluation.episodes else "self"
  for what, path in paths.items():
    try:
      if what == "report":
        opre.report(folder.path, output=path)
      else:
        game = environments.make(run.game, **run.rules)
        player = summary.first_member(folder)
        opre.record(player, opponents, game=game, seed=0, output=path)
      lines.append(f"The {what} is {path}")
    except errors.UserError as error:  # The training itself has succeeded.
      lines.append(f"The {what} was not written. {error}")
  return lines
