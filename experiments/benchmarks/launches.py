"""Starts the things that are measured: our commands, workloads and peers."""

from collections.abc import Iterator, Mapping, Sequence
import contextlib
import dataclasses
import json
import math
import os
import pathlib
import shutil
import sys
import tempfile
from typing import Any

import opre
from opre import environments
from opre.core import config
from opre.core import errors
from opre.experiments.benchmarks import meter as meter_lib
from opre.experiments.benchmarks import peers
from opre.experiments.benchmarks import processes
from opre.experiments.benchmarks.workloads import progress
from opre.experiments.training import run_settings
from opre.runs import folder as folder_lib
from opre.runs import records

# All learners together write about ten lines of metrics a second.
_LINE_SECONDS = 0.1
_PROGRESS = "progress.jsonl"
_NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
# glibc keeps freed arrays for the next update, as it does for a run's nodes.
_KEEP_MEMORY = {
  "MALLOC_MMAP_THRESHOLD_": str(2**25),
  "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
ENDLESS = 10**12  # The `num_steps` of every run.


class UnavailableError(errors.RunError):
  """This machine lacks a peer or a core. The other measurements go on."""


def run_of(changes: Mapping[str, Any]) -> config.Run:
  """Returns the settings of `population`, given these."""
  return run_settings.load(run_settings.asked(None, changes))


@dataclasses.dataclass(frozen=True)
class Population:
  """A training run under way."""

  run: config.Run
  folder: folder_lib.Folder
  meter: meter_lib.Meter

  def settle(self) -> None:
    """Waits until every game has begun, and the snapshots so far are scored.

    Games start staggered over the length of an episode, and until then a part
    of each batch is masked.
    """
    rows = environments.make(self.run.game, **self.run.rules).spec.max_steps
    due = {each: max(each.snapshot_steps()) for each in self.folder.members()}
    self.meter.warm_up(math.ceil((rows or 0) / self.run.learner.unroll_length))
    if self.run.evaluation.episodes:
      self.meter.wait(lambda: all(_scored(k) >= n for k, n in due.items()))


def _scored(member: folder_lib.Member) -> int:
  return (records.last(member.evaluation) or {"steps": -1})["steps"]


@dataclasses.dataclass(frozen=True)
class Launcher:
  """Gives each launch pinned cores and a folder that is deleted after it.

  Attributes:
    cores: Those that may be used. A launch takes the first one or two.
    peers_dir: Where the peers' environments are.
  """

  cores: Sequence[int]
  peers_dir: pathlib.Path

  @contextlib.contextmanager
  def command(
    self,
    arguments: Sequence[str],
    num_cores: int = 1,
    peer: str | None = None,
    extra: Mapping[str, str] = _NO_GPU,
  ) -> Iterator[tuple[processes.Tree, pathlib.Path]]:
    """Runs `python -m ARGUMENTS` in our environment, or in a peer's.

    `extra` are further variables for it.
    """
    if num_cores > len(self.cores):
      raise UnavailableError(f"it needs {num_cores} cores")
    with tempfile.TemporaryDirectory(prefix="opre-benchmark-") as name:
      scratch = pathlib.Path(name)
      root = str(pathlib.Path(opre.__file__).parent.parent)
      path = filter(None, [root, os.environ.get("PYTHONPATH")])
      python, variables = sys.executable, {"PYTHONPATH": os.pathsep.join(path)}
      if peer:
        theirs = peers.Peer(self.peers_dir, peer)
        if not theirs.is_installed:
          raise UnavailableError(f"{peer} is not installed (--install_peers)")
        python, variables = theirs.python, theirs.variables() | _KEEP_MEMORY
      variables |= extra
      cores = self.cores[:num_cores]
      command = [python, "-m", *arguments]
      with processes.Tree(command, cores, scratch, variables) as tree:
        yield tree, scratch

  @contextlib.contextmanager
  def workload(
    self, module: str, peer: str | None = None, cycle: int = 1, **arguments: Any
  ) -> Iterator[meter_lib.Meter]:
    """Runs a module of `workloads` on one core."""
    command = _workload(module, **arguments)
    with self.command(command, peer=peer) as (tree, scratch):
      yield meter_lib.Meter(tree, [scratch / _PROGRESS], cycle)

  def outcome(self, module: str, peer: str, **arguments: Any) -> records.Record:
    """Runs a workload that ends by itself, and returns its last line."""
    command = _workload(module, **arguments)
    with self.command(command, peer=peer) as (tree, scratch):
      tree.finish(f"{peer} failed")
      return records.read(scratch / _PROGRESS)[-1]

  @contextlib.contextmanager
  def learner(self, preset: str) -> Iterator[meter_lib.Meter]:
    """Runs a learner alone. No other launch is shown a GPU."""
    command = _workload("learner", preset=preset)
    cores = min(2, len(self.cores))
    with self.command(command, cores, extra={}) as (tree, scratch):
      yield meter_lib.Meter(tree, [scratch / _PROGRESS])

  @contextlib.contextmanager
  def population(
    self,
    changes: Mapping[str, Any],
    num_cores: int,
    logdir: pathlib.Path | None = None,
  ) -> Iterator[Population]:
    """Runs `opre population` with the `local` launch, and stops it by TERM.

    In a `logdir`, the run outlasts the launch, and resumes what is there.
    """
    members = run_of(changes).population_size
    changes = {
      **changes,
      "launch": "local",
      "num_steps": ENDLESS,
      "saving.metrics_seconds": _LINE_SECONDS * members,
    }
    name = logdir or "run"
    command = ["opre.launchers.cli", "population", f"--logdir={name}"]
    command += [f"--set={k}={json.dumps(v)}" for k, v in changes.items()]
    run = run_of(changes)
    with self.command(command, num_cores) as (tree, scratch):
      folder = folder_lib.Folder(scratch / name)
      paths = [folder.member(n).metrics for n in range(members)]
      cycle = members * run.acting.batches * run.num_actors
      yield Population(run, folder, meter_lib.Meter(tree, paths, cycle))


def copy_run(source: pathlib.Path, copy: pathlib.Path) -> None:
  """Leaves out the metrics, so that a meter finds only those of the resume."""
  metrics = folder_lib.Folder(source).member(0).metrics.name
  shutil.copytree(source, copy, ignore=shutil.ignore_patterns(metrics))


def _workload(module: str, **arguments: Any) -> list[str]:
  module = f"opre.experiments.benchmarks.workloads.{module}"
  return [progress.__name__, module, _PROGRESS, json.dumps(arguments)]
