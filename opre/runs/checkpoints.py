"""A learner's weights, optimiser and counts: what a resume needs."""

from collections.abc import Mapping
import dataclasses

import numpy as np

from opre.core import errors
from opre.core import game
from opre.runs import archives
from opre.runs import folder
from opre.runs import snapshots

_KIND, _VERSION = "checkpoint", 1
_NETWORK = "network/"


def save(member: folder.Member, state: Mapping[str, np.ndarray]) -> None:
  archives.save(member.checkpoint, _KIND, _VERSION, {}, state)


def load(member: folder.Member) -> dict[str, np.ndarray] | None:
  """Returns the member's saved state, or None if it has never trained.

  Without a checkpoint, that is the weights and steps of its last snapshot.
  """
  steps = max(member.snapshot_steps(), default=0)
  if member.checkpoint.exists():
    try:
      return archives.load(member.checkpoint, _KIND, _VERSION)[1]
    except archives.DamagedError as error:
      raise archives.DamagedError(
        f"{error} Restore it, or delete it: the same command then resumes from "
        f"the snapshot at {steps:,} steps, with a new optimiser."
      ) from error
  if not steps:
    return None
  weights = snapshots.load(member.snapshot(steps)).weights
  state = {_NETWORK + name: array for name, array in weights.items()}
  return state | {"steps": np.array(steps)}


def newest(
  member: folder.Member, spec: game.GameSpec | None = None
) -> snapshots.Snapshot:
  """Returns the member's newest weights that can be read, as a player.

  After a kill, and during training, they are those of its checkpoint.
  """
  if not (steps := member.snapshot_steps()):
    raise errors.UserError(
      f"{member.path} has no snapshots: name a run that has trained."
    )
  snapshot = snapshots.load(member.snapshot(steps[-1]), spec)
  try:
    state = load(member)
  except archives.DamagedError:
    return snapshot
  if not state or state["steps"] <= snapshot.header.steps:
    return snapshot
  return snapshots.Snapshot(
    dataclasses.replace(snapshot.header, steps=int(state["steps"])),
    {
      name.removeprefix(_NETWORK): array
      for name, array in state.items()
      if name.startswith(_NETWORK)
    },
  )
