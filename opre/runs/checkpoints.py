"""A learner's weights, optimiser and counts: what a resume needs."""

from collections.abc import Mapping

import numpy as np

from opre.core import errors
from opre.runs import archives
from opre.runs import folder

_KIND, _VERSION = "checkpoint", 1


def save(member: folder.Member, state: Mapping[str, np.ndarray]) -> None:
  archives.save(member.checkpoint, _KIND, _VERSION, {}, state)


def load(member: folder.Member) -> dict[str, np.ndarray] | None:
  """Returns the member's saved state, or None if it has never trained."""
  if member.checkpoint.exists():
    return archives.load(member.checkpoint, _KIND, _VERSION)[1]
  if any(member.snapshot_steps()):
    raise errors.UserError(
      f"{member.checkpoint} is missing, so the run cannot resume. Restore it, "
      "or choose another --logdir."
    )
  return None
