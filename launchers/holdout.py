"""Trains a set of opponents as in section 2.3 of the paper, and exports it.

All members train together. Most are paid +10 for each of their own resource and
-5 for any other, and the rest are paid nothing extra. With the defaults this
makes the shipped `holdout` set.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

import dataclasses
import os
import pathlib
import shlex
from typing import Any

from absl import flags

from opre.core import config
from opre.core import errors
from opre.experiments.training import run_flags
from opre.launchers import command
from opre.runs import checkpoints
from opre.runs import destinations
from opre.runs import folder as folder_lib
from opre.runs import snapshots

RESOURCES = ("rock", "paper", "scissors")
_OWN, _OTHER = 10.0, -5.0
_NUM_STEPS = 3_000_000
_KIND = destinations.Kind(
  "set of opponents",
  lambda path: "resource" in snapshots.load(path).header.origin,
)


def define_flags(values: flags.FlagValues) -> None:
  run_flags.define(values, without=("population_size", "opponents", "recipe"))
  flags.DEFINE_string(
    "name", "holdout", "The name of the set.", flag_values=values
  )
  for name, default, least, text in (
    ("pure", 4, 1, "The members paid for each resource."),
    ("free", 2, 0, "The members paid nothing extra."),
    ("version", 1, 1, "The version of the set, which every score names."),
  ):
    flags.DEFINE_integer(name, default, text, least, 64, flag_values=values)
  flags.DEFINE_string(
    "output",
    None,
    "The folder for the snapshots. Default: <logdir>/<name>.",
    flag_values=values,
  )
  values.set_default("agent", "baseline")
  values.set_default("num_steps", str(_NUM_STEPS))


def _roles(values: flags.FlagValues) -> list[tuple[str, int]]:
  roles = [(kind, i) for kind in RESOURCES for i in range(values.pure)]
  return roles + [("free", i) for i in range(values.free)]


def settings(values: flags.FlagValues) -> config.Run:
  """Returns the run that trains the set."""
  roles = _roles(values)
  pay = [
    {r: _OWN if r == kind else _OTHER for r in RESOURCES if kind != "free"}
    for kind, _ in roles
  ]
  defaults: dict[str, Any] = {
    "agent": values.agent,
    "recipe": "plain",
    "population_size": len(roles),
    "acting.pseudo_rewards": pay,
    "acting.batches": 2,
    "acting.past_share": 0.0,
    "evaluation.episodes": 0,
    "learner.batch_size": 64,
    "learner.optimiser": "adam",
    "learner.learning_rate": 1.5e-3,
    "learner.momentum": 0.9,
    "learner.cooldown": 2 / 3,
    "learner.queue_size": 3,
    "loss.discount": 0.99,
    "loss.entropy": 0.002,
  }
  if values.preset == "laptop":
    defaults["loss.trace_lambda"] = 0.95
  if values.preset != "smoke":
    defaults["num_steps"] = _NUM_STEPS
  return run_flags.load(values, defaults)


def main(values: flags.FlagValues) -> None:
  run, roles = settings(values), _roles(values)
  from opre.experiments.training import trainer

  default = run_flags.logdir(
    values, dataclasses.replace(run, agent=values.name)
  )
  folder = folder_lib.Folder(default)
  output = pathlib.Path(values.output or folder.path / values.name).expanduser()
  paths = [output / f"{kind}_{i}.npz" for kind, i in roles]
  for path in sorted(set(output.glob("*.npz")) - set(paths)):
    raise errors.UserError(
      f"{path} would count as one of the set. Move it, or choose another "
      "--output."
    )
  for path in paths:
    destinations.check(path, _KIND)
  trainer.train(run, folder)
  made_by = _command(values, folder.config().num_steps)
  for member, (kind, _), path in zip(
    folder.members(), roles, paths, strict=True
  ):
    origin = {
      "command": made_by,
      "population": values.name,
      "version": values.version,
      "resource": None if kind == "free" else kind,
    }
    _export(checkpoints.newest(member), origin, path)
  place = os.path.join(os.curdir, output)
  print(f"The set has {len(roles)} players. Use them with --opponents={place}")


def _command(values: flags.FlagValues, num_steps: int) -> str:
  """Returns the command that makes the set, with the steps that it has had."""
  typed = [
    f"--{name}={value}"
    for name in values
    if values[name].present and name not in ("logdir", "output", "num_steps")
    for value in (values.set if name == "set" else [values[name].value])
  ]
  return shlex.join(["opre", "holdout", *typed, f"--num_steps={num_steps}"])


def _export(
  snapshot: snapshots.Snapshot, origin: dict[str, Any], path: pathlib.Path
) -> None:
  """Leaves a file alone that differs only in how its command was typed."""
  origin = snapshot.header.origin | origin
  if path.is_file() and path.stat().st_size:
    earlier = snapshots.load(path)
    is_alike = earlier.header.origin | {"command": origin["command"]} == origin
    if is_alike and earlier.fingerprint() == snapshot.fingerprint():
      return
  header = dataclasses.replace(snapshot.header, origin=origin)
  snapshots.export(path, dataclasses.replace(snapshot, header=header))


if __name__ == "__main__":
  command.run("holdout", __doc__, define_flags, main)
