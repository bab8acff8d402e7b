"""Runs stages in a folder, from the first check to the last save."""

from collections.abc import Sequence
import contextlib

from opre.core import errors
from opre.core import transfer
from opre.core import transfer_config
from opre.distributed import native_log
from opre.experiments import jobs
from opre.experiments.training import checks
from opre.experiments.training import devices
from opre.experiments.training import graph
from opre.experiments.training import memory
from opre.experiments.training import stopping
from opre.experiments.transfer import levels
from opre.experiments.transfer import methods
from opre.experiments.transfer import sessions
from opre.experiments.transfer import stages as stages_lib
from opre.runs import transfer_folder
from opre.runs import transfer_inputs


def run_stage(
  run: transfer_config.Run,
  folder: transfer_folder.Folder,
  stage: str,
  names: Sequence[str],
) -> None:
  """Does whatever `stage` still lacks, for the methods with these names.

  Raises:
    UserError: The settings or the folder are wrong.
    SystemExit: INT, TERM or HUP arrived. The run has saved and said so.
  """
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
  _check(run, header.split, "rainbow" in families)
  folder.check(header)  # A folder that is refused gains no lock file.
  with jobs.locked(folder.path / ".lock") as is_ours:
    if not is_ours:
      raise errors.UserError(
        f"Another run is using {folder.path}. Stop it, or choose another "
        "--logdir."
      )
    folder.check(header)
    is_new = not folder.header()
    if is_new:
      transfer_folder.write(folder.path / transfer_folder.CONFIG, header)
    ledger = transfer_inputs.Ledger(folder.path)
    ledger.hold_game(levels.inputs(run, header.split), is_new)
    verb = "Starting" if is_new else "Resuming"
    print(f"{verb} {', '.join(names)} on {run.levels}, in {folder.path}")
    with contextlib.ExitStack() as stack:
      request = stack.enter_context(stopping.listening())
      stack.enter_context(native_log.to(log := folder.path / "native.log"))
      stack.callback(native_log.trim, log)
      devices.alone()
      stages = stages_lib.Stages(
        sessions.Sessions(
          run, folder, ledger, lambda: request.signal is not None
        ),
        header.split,
      )
      stack.callback(stages.close)
      try:
        if stage in ("experts", "router"):
          getattr(stages, stage)()
        else:
          for name in names if stage == "test" else families:
            getattr(stages, stage)(name)
      except sessions.Stopped:
        print(
          f"Stopped and saved in {folder.path}. The same command resumes it."
        )
        raise SystemExit(128 + (request.signal or 0)) from None


def _check(
  run: transfer_config.Run, split: transfer.Split, has_rainbow: bool
) -> None:
  checks.check_python()
  if has_rainbow and not graph.has_reverb():
    raise errors.UserError(
      "Rainbow needs Reverb, which is built for Linux on x86-64 only. Leave "
      "its methods out."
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
  }
  size = transfer.FRAME_STACK * run.network.frame_size**2
  for name, count in observations.items():
    if count * size > memory.limit():
      raise errors.UserError(
        f"These settings need at least {count * size / 1e9:,.1f} GB of memory, "
        f"which this machine does not allow. Lower {name}."
      )
