"""Starts the things that are measured: our commands, workloads and peers."""

from collections.abc import Iterator, Mapping, Sequence
import contextlib
import dataclasses
import json
import math
import os
import pathlib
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

# All learners together write about ten lines of metrics a second.
_LINE_SECONDS = 0.1
_PROGRESS = "progress.jsonl"


class UnavailableError(errors.RunError):
  """This machine lacks a peer or a core. The other measurements go on."""


def run_of(changes: Mapping[str, Any]) -> config.Run:
  """Returns the settings of `population --recipe=plain`, given these."""
  asked = run_settings.asked(None, changes, {"recipe": "plain"})
  return run_settings.load(asked)


@dataclasses.dataclass(frozen=True)
class Population:
  """A training run under way."""

  run: config.Run
  folder: folder_lib.Folder
  meter: meter_lib.Meter

  def settle(self) -> None:
    """Waits until every game has begun, and the first snapshots are scored.

    Games start staggered over the length of an episode, and until then a part
    of each batch is masked.
    """
    rows = environments.make(self.run.game, **self.run.rules).spec.max_steps
    self.meter.warm_up(math.ceil((rows or 0) / self.run.learner.unroll_length))
    if self.run.evaluation.episodes:
      scores = [member.evaluation for member in self.folder.members()]
      self.meter.wait(
        lambda: all(p.exists() and p.stat().st_size for p in scores)
      )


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
    self, arguments: Sequence[str], num_cores: int = 1, peer: str | None = None
  ) -> Iterator[tuple[processes.Tree, pathlib.Path]]:
    """Runs `python -m ARGUMENTS` in our environment, or in a peer's."""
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
        python, variables = theirs.python, theirs.variables(scratch)
      cores = self.cores[:num_cores]
      command = [python, "-m", *arguments]
      with processes.Tree(command, cores, scratch, variables) as tree:
        yield tree, scratch

  @contextlib.contextmanager
  def workload(
    self, module: str, peer: str | None = None, cycle: int = 1, **arguments: Any
  ) -> Iterator[meter_lib.Meter]:
    """Runs a module of `workloads` on one core."""
    module = f"opre.experiments.benchmarks.workloads.{module}"
    command = [progress.__name__, module, _PROGRESS, json.dumps(arguments)]
    with self.command(command, peer=peer) as (tree, scratch):
      yield meter_lib.Meter(tree, [scratch / _PROGRESS], cycle)

  @contextlib.contextmanager
  def population(
    self, changes: Mapping[str, Any], num_cores: int
  ) -> Iterator[Population]:
    """Runs `opre population` with the `local` launch, and stops it by TERM."""
    members = run_of(changes).population_size
    changes = {
      **changes,
      "recipe": "plain",
      "launch": "local",
      "num_steps": 10**12,
      "saving.metrics_seconds": _LINE_SECONDS * members,
    }
    command = ["opre.launchers.cli", "population", "--logdir=run"]
    command += [f"--set={k}={json.dumps(v)}" for k, v in changes.items()]
    run = run_of(changes)
    with self.command(command, num_cores) as (tree, scratch):
      folder = folder_lib.Folder(scratch / "run")
      paths = [folder.member(n).metrics for n in range(members)]
      cycle = members * run.acting.batches * run.num_actors
      yield Population(run, folder, meter_lib.Meter(tree, paths, cycle))
