"""`opre.benchmark`, which saves after every job."""

from collections.abc import Sequence
import os
import pathlib
import sys
import time

from opre.core import errors
from opre.core import layers
from opre.core import narration
from opre.core import values
from opre.experiments.benchmarks import launches
from opre.experiments.benchmarks import machine
from opre.experiments.benchmarks import parts as parts_lib
from opre.experiments.benchmarks import peers
from opre.experiments.benchmarks import report
from opre.experiments.benchmarks import results as results_lib
from opre.runs import destinations


def benchmark(
  *,
  only: str | Sequence[str] = (),
  output: layers.Path | None = None,
  repeats: int = 3,
  seconds: float = 5.0,
  peers_dir: layers.Path = "~/.cache/opre/peers",
  install_peers: bool = False,
  verbose: bool = False,
) -> results_lib.Results:
  """Measures our speed beside the peers', on pinned cores of an idle machine.

  Args:
    only: The parts to run, of `games`, `training`, `limit`, `default`,
      `learner`, `scaling`, `members`, `memory` and `start`, or `all`. By
      default, all but the last three.
    output: A folder for `benchmark.md` and `benchmark.json`, which are saved as
      results arrive. Default: `runs/benchmark-<date>-<time>`.
    repeats: The samples of each figure.
    seconds: The least time that a sample of training takes.
    peers_dir: Holds a Python environment for each peer.
    install_peers: Whether to first install, with pip, those that are needed.
    verbose: Whether to show what the command does.

  Raises:
    RunError: Some jobs failed. The others' figures are in `output`.
  """
  only = only if isinstance(only, str) else list(filter(None, only))
  parts = values.chosen("part", only or parts_lib.USUAL, parts_lib.PARTS)
  repeats = values.whole("repeats", repeats, 1, 100)
  if not 0.1 <= seconds <= 600:
    raise errors.UserError("--seconds must be a number from 0.1 to 600.")
  if sys.platform != "linux":
    raise errors.UserError("The benchmark needs Linux, to pin cores.")
  default = time.strftime("runs/benchmark-%Y%m%d-%H%M%S")
  output = pathlib.Path(output or default).expanduser()
  if (output / report.JSON).exists():
    raise errors.UserError(
      f"{output} holds a benchmark already. Choose another --output."
    )
  destinations.check(output / report.JSON, report.KIND, [report.MARKDOWN])
  peers_dir = pathlib.Path(peers_dir).expanduser()
  launcher = launches.Launcher(pinned_cores(), peers_dir)
  with narration.on(verbose):
    if install_peers:
      install(parts, peers_dir)
    narration.say(f"Results go to {output} as they arrive.")
    plan = parts_lib.Plan(launcher, repeats, seconds)
    with plan.held:
      results = _run(plan, parts, output)
    narration.say(f"\n{report.markdown(results)}")
  failed = [k for k, v in results.problems.items() if v.startswith("failed")]
  if failed:
    raise errors.RunError(
      f"These could not be measured: {', '.join(failed)}. The rest is in "
      f"{output}."
    )
  return results


def install(parts: Sequence[str], peers_dir: pathlib.Path) -> None:
  """Installs what these parts need and lack. One that fails stays missing."""
  for name in _peers(parts):
    peer = peers.Peer(peers_dir, name)
    if not peer.is_installed:
      narration.say(f"Installing {name} under {peers_dir}")
      try:
        peer.install()
      except errors.RunError as error:
        narration.say(error)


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


def _run(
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
    narration.say(f"[{index}/{len(jobs)}] {name}: {outcome}")
  return results


def _peers(parts: Sequence[str]) -> list[str]:
  return [name for part in parts for name in parts_lib.PEERS.get(part, ())]
