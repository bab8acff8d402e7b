"""Measures how OPRE's q groups the zones, and whether p can tell them."""

import numpy as np

from opre.agents.transfer import loop as loop_lib
from opre.agents.transfer import zoned_opre
from opre.core import seeding
from opre.core import transfer
from opre.experiments.transfer import levels
from opre.experiments.transfer import sessions as sessions_lib
from opre.runs import transfer_folder


def measure(
  agent: zoned_opre.ZonedOpre,
  weights: loop_lib.Arrays,
  sessions: sessions_lib.Sessions,
  split: transfer.Split,
) -> transfer_folder.Options:
  """Plays each validation level for `router.frames` steps, without learning."""
  run = sessions.run
  seed = seeding.derive(run.seed, "options")
  # One level of each zone tells the number by which q knows that zone.
  samples = {transfer.zone(name): name for name in split.train}
  watched = [n for n in split.validation if transfer.zone(n) in samples]
  names = [*watched, *samples.values()]
  picks = np.zeros((len(watched), run.opre.options), int)
  agent.begin(run.tuning, seed, weights)
  with levels.batch(run, names, 1, seed) as games:
    loop = loop_lib.Loop(games, agent, 1.0, False, run.tuning.patience)
    for _ in range(run.router.frames):
      loop.step(learn=False)
      picks[range(len(watched)), agent.p()[: len(watched)].argmax(axis=1)] += 1
      if sessions.must_stop():
        raise sessions_lib.Stopped
  q = agent.q(loop.row.zone[len(watched) :])
  return transfer_folder.Options(
    q=dict(zip(samples, map(tuple, q.tolist()), strict=True)),
    picks=dict(zip(watched, map(tuple, picks.tolist()), strict=True)),
  )
