"""Refuses settings that cannot fit in memory, before anything is allocated.

The estimates count only the large arrays, and so are on the low side: what they
refuse could not run, and what they allow may still be too much.
"""

import math

import psutil
import tree

from opre.core import architecture as architecture_lib
from opre.core import cgroups
from opre.core import config
from opre.core import errors
from opre.core import unroll
from opre.networks import shapes

_FLOAT = 4
_PROCESS_BYTES = 50e6  # What a node adds to the memory that all of them share.
_SHARED_BYTES = 500e6
_MAX_ITEM_BYTES = 2e9  # Reverb sends protocol buffers, which end at 2 GiB.


def limit() -> int:
  """Returns the machine's memory, or less if a container or job has less."""
  return int(min(psutil.virtual_memory().total, cgroups.memory()))


def check(
  run: config.Run, architecture: architecture_lib.Architecture, spread: bool
) -> None:
  """Raises UserError if `run` cannot fit.

  Args:
    run: The settings.
    architecture: The network.
    spread: Whether its nodes go to other machines, whose memory is unknown.
  """
  weights = _FLOAT * sum(map(math.prod, shapes.weights(architecture).values()))
  rows = (run.learner.unroll_length + 1) * run.learner.batch_size
  row = unroll.zeros(architecture, ())._replace(episodes=(), updates=())
  batch = rows * sum(array.nbytes for array in tree.flatten(row))
  if weights > _MAX_ITEM_BYTES:
    raise errors.UserError(
      f"The network's weights take {_size(weights)}, and at most "
      f"{_size(_MAX_ITEM_BYTES)} can be sent to actors. Lower the sizes under "
      "network."
    )
  members, actors = run.population_size, run.num_actors
  processes = 0 if run.launch == "inline" else members + actors
  needs = {
    "population_size or num_actors": _PROCESS_BYTES * processes,
    # Weights, gradients and Adam's two moments, and a copy in each actor.
    "the sizes under network": weights * members * (4 + actors),
    "learner.batch_size, learner.unroll_length or the sizes under network": (
      _FLOAT * rows * _row_floats(architecture) * (members if processes else 1)
    ),
    # An actor holds its rows, and then the same rows stacked.
    "acting.batches, learner.batch_size, learner.unroll_length or num_actors": (
      2 * batch * run.acting.batches * members * actors
    ),
  }
  total = _SHARED_BYTES + sum(needs.values())
  if not spread and total > limit():
    raise errors.UserError(
      f"These settings need at least {_size(total)} of memory, and this machine"
      f" allows {_size(limit())}. Lower {max(needs, key=needs.__getitem__)}."
    )
  if batch > _MAX_ITEM_BYTES:
    raise errors.UserError(
      f"One batch takes {_size(batch)}, and a queue carries at most "
      f"{_size(_MAX_ITEM_BYTES)}. Lower learner.batch_size or "
      "learner.unroll_length."
    )


def _row_floats(architecture: architecture_lib.Architecture) -> int:
  """Returns the activations of one row that back-propagation keeps."""
  sizes = architecture.sizes
  count = sum(shapes.features(architecture, x) for x in architecture.observed)
  count += sum(sizes.torso) + 8 * sizes.lstm
  if architecture.heads.options:
    count += sizes.options * (
      sizes.option_units + architecture.spec.num_actions
    )
  return count


def _size(count: float) -> str:
  return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
