"""Runs the parts of a benchmark, and saves after every job."""

from collections.abc import Sequence
import os
import pathlib
import time

from opre.core import errors
from opre.experiments.benchmarks import launches
from opre.experiments.benchmarks import machine
from opre.experiments.benchmarks import parts as parts_lib
from opre.experiments.benchmarks import peers
from opre.experiments.benchmarks import report
from opre.experiments.benchmarks import results as results_lib


def install_peers(parts: Sequence[str], peers_dir: pathlib.Path) -> None:
  """Installs what these parts need and lack. One that fails stays missing."""
  for name in _peers(parts):
    peer = peers.Peer(peers_dir, name)
    if not peer.is_installed:
      print(f"Installing {name} under {peers_dir}", flush=True)
      try:
        peer.install()
      except errors.RunError as error:
        print(error, flush=True)


def pinned_cores() -> list[int]:
  """Returns two of the allowed cores, not threads of one core if it can."""
  allowed = sorted(os.sched_getaffinity(0))
  topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"

  def siblings(core: int) -> object:
    path = pathlib.Path(topology.format(core))
    return path.read_text() if path.exists() else core

  first, *others = reversed(allowed)  # Core 0 serves the most interrupts.
  others.sort(key=lambda core: siblings(core) == siblings(first))
  return [first, *others[:1]]


def run(
  plan: parts_lib.Plan, parts: Sequence[str], output: pathlib.Path
) -> results_lib.Results:
  """Runs every job. One that cannot run is noted, and not tried again."""
  settings = {
    "parts": list(parts),
    "repeats": plan.repeats,
    "seconds": plan.seconds,
    "peers": {name: list(peers.REQUIREMENTS[name]) for name in _peers(parts)},
  }
  results = results_lib.Results(machine.describe(plan.launcher.cores), settings)
  jobs = [job for part in parts for job in getattr(plan, part)()]
  for index, (name, measure) in enumerate(jobs, start=1):
    if name in results.problems:
      continue
    started = time.monotonic()
    try:
      results.add(name, measure())
    except launches.UnavailableError as error:
      results.problems[name] = f"missing: {error}"
    except errors.RunError as error:
      results.problems[name] = f"failed: {error}"
    report.save(results, output)
    outcome = results.problems.get(name, f"{time.monotonic() - started:.0f} s")
    print(f"[{index}/{len(jobs)}] {name}: {outcome}", flush=True)
  return results


def _peers(parts: Sequence[str]) -> list[str]:
  return [name for part in parts for name in parts_lib.PEERS.get(part, ())]
