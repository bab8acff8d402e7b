"""Runs the paper's experiments, judges its claims and writes the report.

The same command resumes, and repeats no finished job. Several copies of it can
run at once, and share out the jobs.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401


import opre
from opre.experiments.paper import design
from opre.experiments.paper import scales
from opre.launchers import command
from opre.launchers import run_flags

FLAGS: command.Table = {
  "experiment": (
    ["all"],
    "all, or some of these. "
    + " ".join(f"{k}: {text}." for k, text in design.EXPERIMENTS.items()),
  ),
  "game": (["all"], f"all, {', '.join(design.GAMES)}."),
  "preset": ("laptop", f"The sizes: {', '.join(scales.PRESETS)}."),
  "tier": (
    str,
    "no_departures: the paper's method. departures: with ours, which is the"
    " default except in the paper preset. discovery: by our default recipe."
    " Each has a folder of its own.",
  ),
  "logdir": run_flags.logdir("reproduce-<preset>[-<tier>]"),
  "seed": (100, "Of each agent's first run. Its other runs count up from it."),
  **dict.fromkeys(
    ("num_steps", "num_actors", "launch"),
    (str, "As in `opre population`, for every run."),
  ),
  "set": ((), "A setting of every run. May repeat."),
  **run_flags.JOBS,
}


def main(given: command.Given) -> None:
  opre.reproduce(**given, verbose=True)


if __name__ == "__main__":
  command.run("reproduce", __doc__, FLAGS, main)
