"""Prioritised replay (Schaul et al., 2016) on a Reverb server."""

import tempfile
from typing import NamedTuple

import numpy as np
import reverb

from opre.agents import reverb_queue
from opre.agents.transfer import transitions as transitions_lib
from opre.core import transfer_config

_TABLE = "replay"


class Sample(NamedTuple):
  """Transitions, their keys, and importance weights whose largest is 1."""

  transitions: transitions_lib.Transitions
  keys: list[int]
  weights: np.ndarray


class Replay:
  """Each transition is one item of bytes, since Reverb's cost is by column."""

  def __init__(self, settings: transfer_config.Rainbow, shape: tuple[int, ...]):
    """Starts the server, on loopback, for observations of this shape."""
    self._beta = settings.beta
    formats = [(np.uint8, shape), np.int32, np.float32, np.float32]
    self._record = np.dtype(
      {
        "names": transitions_lib.Transitions._fields,
        "formats": [*formats, formats[0]],
      }
    )
    table = reverb.Table(
      _TABLE,
      sampler=reverb.selectors.Prioritized(settings.alpha),
      remover=reverb.selectors.Fifo(),
      max_size=settings.buffer,
      rate_limiter=reverb.rate_limiters.MinSize(1),
    )
    self._scratch = tempfile.TemporaryDirectory()
    self._server = reverb_queue.serve([table], self._scratch.name)
    self._client = reverb_queue.client(
      reverb_queue.Address(reverb_queue.LOOPBACK, self._server.port)
    )
    self._writer = self._client.trajectory_writer(1, validate_items=False)
    self._highest = 1.0

  def clear(self) -> None:
    self._writer.flush()
    self._client.reset(_TABLE)
    self._highest = 1.0

  def add(self, transitions: transitions_lib.Transitions) -> None:
    """New ones get the highest priority so far."""
    records = np.rec.fromarrays(transitions, self._record)
    for item in records.view(np.uint8, np.ndarray).reshape(len(records), -1):
      self._writer.append([item])
      (column,) = self._writer.history
      self._writer.create_item(_TABLE, self._highest, [column[-1]])

  def sample(self, count: int) -> Sample:
    """It would wait for ever on an empty table."""
    self._writer.flush()
    items = list(self._client.sample(_TABLE, count, emit_timesteps=False))
    records = np.array([item.data[0] for item in items]).view(self._record)
    weights = np.array([item.info.probability for item in items]) ** -self._beta
    return Sample(
      transitions_lib.Transitions._make(
        np.ascontiguousarray(records[name][:, 0])
        for name in transitions_lib.Transitions._fields
      ),
      [item.info.key for item in items],
      (weights / weights.max()).astype(np.float32),
    )

  def prioritise(self, keys: list[int], priorities: np.ndarray) -> None:
    self._highest = max(self._highest, float(priorities.max()))
    updates = dict(zip(keys, priorities.tolist(), strict=True))
    self._client.mutate_priorities(_TABLE, updates)

  def close(self) -> None:
    self._writer.close()
    self._server.stop()
    self._scratch.cleanup()
