"""Learns fast on unseen levels, by joint training, zone experts and a router.

The same command resumes it, and Ctrl-C saves it. A stage first does the earlier
ones that it needs.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

import functools
import pathlib
import re

from absl import flags

from opre.core import errors
from opre.core import settings
from opre.core import transfer_config
from opre.core import values as values_lib
from opre.experiments.training import run_flags
from opre.experiments.transfer import methods
from opre.experiments.transfer import presets
from opre.launchers import command

_STAGES = ("all", "joint", "select", "experts", "router", "test")


def define_flags(values: flags.FlagValues) -> None:
  string = functools.partial(flags.DEFINE_string, flag_values=values)
  default = transfer_config.Run()
  string("levels", default.levels, "platformer, sonic or retro:GAME.")
  string("stage", "all", f"{', '.join(_STAGES)}. all ends in a report.")
  flags.DEFINE_list(
    "method",
    list(methods.DEFAULT),
    f"all, or some of {', '.join(methods.METHODS)}.",
    flag_values=values,
  )
  string("preset", default.preset, f"{', '.join(presets.PRESETS)}.")
  string("seed", str(default.seed), "Every random stream is derived from it.")
  string(
    "logdir",
    None,
    "The folder. Default: runs/transfer-<levels>-<preset>-<seed>.",
  )
  string("config", None, "A TOML file of settings.")
  flags.DEFINE_multi_string(
    "set",
    [],
    "A setting, such as tuning.steps=1e5. May repeat.",
    flag_values=values,
  )


def _settings(values: flags.FlagValues) -> transfer_config.Run:
  """Applies, in order: the preset, --config, flags and --set."""
  in_file = run_flags.read(values.config) if values.config else {}
  typed = {
    name: values_lib.parse(str(values[name].value))
    for name in ("levels", "preset", "seed")
    if values[name].present
  } | values_lib.assignments(values.set)
  preset = str({**in_file, **typed}.get("preset", values.preset))
  if preset not in presets.PRESETS:
    raise errors.unknown("preset", preset, presets.PRESETS)
  run = transfer_config.Run(preset=preset)
  run = settings.updated(run, presets.PRESETS[preset])
  try:
    run = settings.updated(run, in_file)
  except errors.UserError as error:
    raise errors.UserError(f"{values.config}: {error}") from None
  return settings.updated(run, typed)


def main(values: flags.FlagValues) -> None:
  run, stage = _settings(values), values.stage.lower()
  if stage not in _STAGES:
    raise errors.unknown("stage", stage, _STAGES)
  names = command.chosen("method", values.method, methods.METHODS)
  from opre.experiments.transfer import runner
  from opre.io import columns
  from opre.launchers import report
  from opre.reports import transfer_tables
  from opre.runs import transfer_folder

  name = re.sub(
    r"[^\w.-]", ".", f"transfer-{run.levels}-{run.preset}-{run.seed}"
  )
  path = pathlib.Path(values.logdir or f"runs/{name}").expanduser()
  folder = transfer_folder.Folder(path)
  runner.run_stage(run, folder, "test" if stage == "all" else stage, names)
  found = transfer_tables.Comparison([transfer_tables.read(path.name, folder)])
  print("", *found.notes(), sep="\n")
  for header, rows in (found.router(), found.methods()):
    if rows:
      print(f"\n{columns.text(header, rows)}")
  if stage == "all":
    command.call(report, [f"--logdir={path}", "--title=Transfer report"])
  else:
    print(f"The results are in {path}.")


if __name__ == "__main__":
  command.run("transfer", __doc__, define_flags, main)
