"""`opre.holdout`: a set of opponents, made as in section 2.3 of the paper."""

import dataclasses
import os
import pathlib
from typing import Any

from opre.core import config as config_lib
from opre.core import errors
from opre.core import fingerprints
from opre.core import layers
from opre.core import narration
from opre.core import presets
from opre.core import values
from opre.environments.grid import rules
from opre.experiments import command_lines
from opre.experiments.training import naming
from opre.experiments.training import run_settings
from opre.experiments.training import trainer
from opre.runs import checkpoints
from opre.runs import destinations
from opre.runs import folder as folder_lib
from opre.runs import snapshots

_OWN, _OTHER = 10.0, -5.0
_DEFAULTS: dict[str, Any] = {
  "agent": "baseline",
  "recipe": "plain",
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
_BY_PRESET: dict[str, dict[str, Any]] = {
  "laptop": {"num_steps": 3_000_000, "loss.trace_lambda": 0.95},
  # The preset's own weights are for OPRE, and for the game's rewards.
  "paper": presets.FORMER["paper"] | _DEFAULTS | {"num_steps": 3_000_000},
}
_KIND = destinations.Kind(
  "set of opponents",
  lambda path: "resource" in snapshots.load(path).header.origin,
)


@dataclasses.dataclass(frozen=True)
class OpponentSet:
  """A folder of snapshots, which can be given wherever players are.

  Attributes:
    path: The folder.
    snapshots: One for each player.
  """

  path: pathlib.Path
  snapshots: list[pathlib.Path]

  def __fspath__(self) -> str:
    return os.path.join(os.curdir, self.path)  # `holdout` is the shipped set.

  def __str__(self) -> str:
    use = f"Use them with --opponents={os.fspath(self)}"
    return f"The set has {len(self.snapshots)} players. {use}"


def holdout(
  *,
  name: str = "holdout",
  pure: int = 4,
  free: int = 2,
  version: int = 1,
  output: layers.Path | None = None,
  logdir: layers.Path | None = None,
  config: layers.Path | None = None,
  settings: dict[str, Any] | None = None,
  verbose: bool = False,
  **named: Any,
) -> OpponentSet:
  """Trains a set of opponents together, or resumes it, and exports it.

  Args:
    name: The name of the set.
    pure: The members paid +10 for each of one resource and -5 for any other.
    free: The members paid nothing extra.
    version: The version of the set, which every score names.
    output: The folder for the snapshots. Default: `<logdir>/<name>`.
    logdir: The run folder. Default: `runs/<name>-<game>-<preset>-<seed>`.
    config: As in `opre.train`.
    settings: As in `opre.train`.
    verbose: Whether to show progress.
    **named: As in `opre.train`. The default agent is `baseline`.
  """
  fingerprints.renew()
  version = values.whole("version", version, 1, 64)
  run = run_of(pure, free, config, settings, **named)
  default = dataclasses.replace(run, agent=name)
  folder = folder_lib.Folder(run_settings.logdir(logdir, default))
  output = pathlib.Path(output or folder.path / name).expanduser()
  roles = {output / f"{k or 'free'}_{i}.npz": k for k, i in _roles(pure, free)}
  for path in sorted(set(output.glob("*.npz")) - set(roles)):
    raise errors.UserError(
      f"{path} would count as one of the set. Move it, or choose another "
      "--output."
    )
  for path in roles:
    destinations.check(path, _KIND)
  with narration.on(verbose):
    trainer.train(run, folder)
  own = {"name": name, "pure": pure, "free": free, "version": version}
  typed = named | {"config": config} | own, settings or {}
  line = command_lines.write(
    "holdout", *(naming.named(each | {"num_steps": None}) for each in typed)
  )
  line += f" --num_steps={folder.config().num_steps}"  # Those that it has had.
  origin = {"command": line, "population": name, "version": version}
  for member, (path, kind) in zip(folder.members(), roles.items(), strict=True):
    _export(checkpoints.newest(member), origin | {"resource": kind}, path)
  return OpponentSet(output, list(roles))


def run_of(
  pure: int = 4,
  free: int = 2,
  config: layers.Path | None = None,
  settings: dict[str, Any] | None = None,
  **named: Any,
) -> config_lib.Run:
  """Returns the run that trains the set."""
  pay = [
    {r: _OWN if r == kind else _OTHER for r in rules.RESOURCES if kind}
    for kind, _ in _roles(pure, free)
  ]
  defaults = _DEFAULTS | _BY_PRESET.get(named.get("preset", "laptop"), {})
  defaults |= {"population_size": len(pay), "acting.pseudo_rewards": pay}
  asked = run_settings.asked(config, named, settings)
  return run_settings.load(asked, defaults)


def _roles(pure: int, free: int) -> list[tuple[str | None, int]]:
  counts = dict.fromkeys(rules.RESOURCES, values.whole("pure", pure, 1, 64))
  sizes = [*counts.items(), (None, values.whole("free", free, 0, 64))]
  return [(kind, i) for kind, size in sizes for i in range(size)]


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
