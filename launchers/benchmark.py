"""Measures our speed beside the peers', on pinned cores of an idle machine."""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

import math
import pathlib
import signal
import sys
import time

from absl import flags

from opre.core import errors
from opre.launchers import command

PARTS = {
  "games": "ours beside dmlab2d",
  "training": "baseline beside Sample Factory and RecurrentPPO",
  "limit": "the paper preset beside the matrix-product limit",
  "default": "the default run on one core and two, and its policy lag",
  "members": "6 members against 1",
  "memory": "14 members",
  "scaling": "ten times the steps, games and episodes",
  "start": "launch to first update, and --help",
}


def define_flags(values: flags.FlagValues) -> None:
  flags.DEFINE_string(
    "output",
    None,
    "A folder for benchmark.md and benchmark.json, which are saved as results"
    " arrive. Default: runs/benchmark-<date>-<time>.",
    flag_values=values,
  )
  flags.DEFINE_list(
    "only",
    [],
    "The parts to run; all by default. "
    + " ".join(f"{name}: {text}." for name, text in PARTS.items()),
    flag_values=values,
  )
  flags.DEFINE_integer(
    "repeats",
    3,
    "The samples of each figure.",
    lower_bound=1,
    upper_bound=100,
    flag_values=values,
  )
  flags.DEFINE_float(
    "seconds",
    5.0,
    "The least time that a sample of training takes. Other samples are in"
    " proportion.",
    lower_bound=0.1,
    upper_bound=600,
    flag_values=values,
  )
  flags.DEFINE_string(
    "peers_dir",
    "~/.cache/opre/peers",
    "Holds a Python environment for each peer.",
    flag_values=values,
  )
  flags.DEFINE_bool(
    "install_peers",
    False,
    "First install, with pip, the peers that the parts need. Two need PyTorch,"
    " which takes several GB each unless pip is set to find a CPU build.",
    flag_values=values,
  )


def main(values: flags.FlagValues) -> None:
  only = {name.lower() for name in values.only if name}
  for name in sorted(only - PARTS.keys()):
    raise errors.unknown("part", name, PARTS)
  if math.isnan(values.seconds):
    raise errors.UserError("--seconds must be a number from 0.1 to 600.")
  if sys.platform != "linux":
    raise errors.UserError("The benchmark needs Linux, to pin cores.")
  from opre.experiments.benchmarks import launches
  from opre.experiments.benchmarks import parts as parts_lib
  from opre.experiments.benchmarks import report
  from opre.experiments.benchmarks import session
  from opre.runs import destinations

  default = time.strftime("runs/benchmark-%Y%m%d-%H%M%S")
  output = pathlib.Path(values.output or default).expanduser()
  if (output / report.JSON).exists():
    raise errors.UserError(
      f"{output} holds a benchmark already. Choose another --output."
    )
  destinations.check(output / report.JSON, report.KIND, [report.MARKDOWN])
  parts = [name for name in PARTS if name in only or not only]
  peers_dir = pathlib.Path(values.peers_dir).expanduser()
  if values.install_peers:
    session.install_peers(parts, peers_dir)
  launcher = launches.Launcher(session.pinned_cores(), peers_dir)
  plan = parts_lib.Plan(launcher, values.repeats, values.seconds)
  print(f"Results go to {output} as they arrive.", flush=True)
  before = signal.signal(signal.SIGTERM, signal.default_int_handler)
  try:
    results = session.run(plan, parts, output)
  finally:
    signal.signal(signal.SIGTERM, before)
  print(f"\n{report.markdown(results)}")
  failed = [k for k, v in results.problems.items() if v.startswith("failed")]
  if failed:
    raise errors.RunError(
      f"These could not be measured: {', '.join(failed)}. The rest is in "
      f"{output}."
    )


if __name__ == "__main__":
  command.run("benchmark", __doc__, define_flags, main)
