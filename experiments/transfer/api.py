"""`opre.transfer`, from the first check to the last save."""

from collections.abc import Collection, Sequence
import contextlib
import dataclasses
import math
import pathlib
import re
from typing import Any

import threadpoolctl

import opre
from opre.core import errors
from opre.core import fingerprints
from opre.core import layers
from opre.core import narration
from opre.core import settings as settings_lib
from opre.core import transfer as transfer_lib
from opre.core import transfer_config
from opre.core import values
from opre.distributed import native_log
from opre.experiments.training import checks
from opre.experiments.training import devices
from opre.experiments.training import memory
from opre.experiments.training import stopping
from opre.experiments.transfer import levels
from opre.experiments.transfer import methods
from opre.experiments.transfer import presets
from opre.experiments.transfer import sessions
from opre.experiments.transfer import stages as stages_lib
from opre.io import columns
from opre.reports import transfer_tables
from opre.runs import locks
from opre.runs import transfer_folder
from opre.runs import transfer_inputs

_STAGES = ("all", "joint", "select", "experts", "router", "test")


@dataclasses.dataclass(frozen=True)
class Scores:
  """What a `transfer` folder holds.

  Attributes:
    path: The folder.
    run: Its settings, its `scores` by method and level, and the router's votes.
  """

  path: pathlib.Path
  run: transfer_tables.TransferRecords

  def __str__(self) -> str:
    found = transfer_tables.Comparison([self.run])
    tables = found.router(), found.options(), found.methods()
    return "\n".join([*found.notes(), *(f"\n{t}" for t in tables if t.rows)])

  def to_pandas(self) -> Any:
    """Returns each method's score on each level."""
    return columns.Table.of(
      {"method": method, "level": level, **vars(score)}
      for method, scores in self.run.scores.items()
      for level, score in scores.items()
    ).to_pandas()


def transfer(
  *,
  stage: str = "all",
  method: str | Sequence[str] = methods.DEFAULT,
  logdir: layers.Path | None = None,
  config: layers.Path | None = None,
  settings: dict[str, Any] | None = None,
  verbose: bool = False,
  **named: Any,
) -> Scores:
  """Learns fast on unseen levels, by joint training, experts and a router.

  The same call resumes. A stage first does the earlier ones that it needs.

  Args:
    stage: `joint`, `select`, `experts`, `router`, `test`, or `all`, which ends
      by writing `report.html`.
    method: Those to compare, or `all`. `blind` is always among them.
    logdir: The folder. Default: `runs/transfer-<levels>-<preset>-<seed>`.
    config: A TOML file of settings.
    settings: By dotted name, such as `{"tuning.steps": 1e5}`.
    verbose: Whether to show what the command does.
    **named: `levels`, `preset` and `seed`.
  """
  fingerprints.renew()
  asked = layers.Layers(config, layers.read(config), named | (settings or {}))
  run = transfer_config.Run(preset=asked.preset(presets.PRESETS))
  run = settings_lib.updated(run, presets.PRESETS[run.preset])
  run = settings_lib.updated(run, levels.defaults(asked.over(run).levels))
  path = pathlib.Path(logdir or _default_folder(asked, run)).expanduser()
  folder = transfer_folder.Folder(path)
  run = asked.over(settings_lib.updated(run, folder.earlier_defaults()))
  if (stage := stage.lower()) not in _STAGES:
    raise errors.unknown("stage", stage, _STAGES)
  names = values.chosen("method", method, methods.METHODS)
  if stage in ("test", "all") and methods.FLOOR not in names:
    names = [methods.FLOOR, *names]
  with narration.on(verbose):
    _run_stage(run, folder, "test" if stage == "all" else stage, names)
    scores = Scores(path, transfer_tables.read(path.name, folder))
    narration.say(f"\n{scores}")
    narration.say(
      opre.report(path, title="Transfer report", verbose=verbose)
      if stage == "all"
      else f"The results are in {path}."
    )
  return scores


def _default_folder(asked: layers.Layers, run: transfer_config.Run) -> str:
  """Returns its usual name, unless this command began one of version 1."""

  def named(chosen: transfer_config.Run) -> str:
    name = f"{chosen.levels}-{chosen.preset}-{chosen.seed}"
    return "runs/transfer-" + re.sub(r"[^\w.-]", ".", name)

  usual = named(asked.over(run))
  first = named(asked.over(dataclasses.replace(run, levels="platformer")))
  has_begun = transfer_folder.Folder(first).earlier_defaults()
  return first if has_begun and not pathlib.Path(usual).exists() else usual


def _run_stage(
  run: transfer_config.Run,
  folder: transfer_folder.Folder,
  stage: str,
  names: Sequence[str],
) -> None:
  """Does whatever `stage` still lacks, for the methods with these names."""
  split, stored = levels.split(run), folder.header()
  if stored and stored.split.test == split.test:
    split = stored.split  # A run keeps the levels that it began with.
  header = transfer_folder.Header(run=run, split=split)
  chosen = [methods.METHODS[name] for name in names]
  families = dict.fromkeys(
    methods.FAMILIES[method.learner]
    for method in chosen
    if method.start != "scratch" or stage == "test"
  )
  if not families and stage in ("joint", "select"):
    raise errors.UserError(f"No method of these has a {stage} stage.")
  _check(run, header.split, families)
  folder.check(header)  # A folder that is refused gains no lock file.
  with locks.claim(folder.path / ".lock"):
    folder.check(header)
    is_new = not folder.header()
    if is_new:
      transfer_folder.write(folder.path / transfer_folder.CONFIG, header)
    ledger = transfer_inputs.Ledger(folder.path)
    ledger.hold_game(levels.inputs(run, header.split), is_new)
    verb = "Starting" if is_new else "Resuming"
    narration.say(
      f"{verb} {', '.join(names)} on {run.levels}, in {folder.path}"
    )
    with contextlib.ExitStack() as stack:
      request = stack.enter_context(stopping.listening())
      stack.enter_context(native_log.to(log := folder.path / "native.log"))
      stack.callback(native_log.trim, log)
      stack.enter_context(threadpoolctl.threadpool_limits(1))
      for note in devices.describe(devices.alone())[1:]:
        narration.say(note)
      stages = stages_lib.Stages(
        sessions.Sessions(
          run, folder, ledger, lambda: request.signal is not None
        ),
        header.split,
      )
      try:
        if stage in ("experts", "router"):
          getattr(stages, stage)()
        else:
          for name in names if stage == "test" else families:
            getattr(stages, stage)(name)
      except sessions.Stopped:
        request.end(f"in {folder.path}")


def _check(
  run: transfer_config.Run, split: transfer_lib.Split, families: Collection[str]
) -> None:
  checks.check_python()
  has_layers = run.opre.convolutions or run.network.convolutions
  if not has_layers and {"opre", "baseline"} & set(families):
    raise errors.UserError(
      "opre and baseline need a convolution. Give one in network.convolutions "
      "or opre.convolutions."
    )
  if run.router.votes >= run.tuning.steps:
    raise errors.UserError(
      "router.votes comes out of tuning.steps, so it must be smaller."
    )
  games = max(run.joint.games, len(split.train))
  observations = {
    "joint.games or joint.unroll_length": games * run.joint.unroll_length,
    "tuning.games or tuning.unroll_length": (
      run.tuning.games * run.tuning.unroll_length
    ),
    "router.frames": len(split.train) * run.router.frames,
    "rainbow.buffer": 2 * run.rainbow.buffer * ("rainbow" in families),
  }
  spec = levels.game(run, split.train).spec
  size = math.prod(spec.observation[transfer_lib.PIXELS].shape)
  for name, count in observations.items():
    if count * size > memory.limit():
      raise errors.UserError(
        f"These settings need at least {count * size / 1e9:,.1f} GB of memory, "
        f"which this machine does not allow. Lower {name}."
      )
