"""Who sits opposite the members in one actor's games."""

from collections.abc import Sequence

import numpy as np

from opre.agents import past
from opre.agents import players
from opre.core import config
from opre.core import game
from opre.core import policy
from opre.play import loop
from opre.play import matchmaking
from opre.runs import folder as folder_lib


class Opponents:
  """Frozen players, or else discovered options, past snapshots and members.

  Attributes:
    blocks: The seats of all but the members, which come before them.
    seating: What the play loop takes.
  """

  def __init__(
    self,
    run: config.Run,
    spec: game.GameSpec,
    folder: folder_lib.Folder,
    discovered: Sequence[policy.Player],
    members_only: bool,
    rng: np.random.Generator,
  ):
    """Shares out the seats.

    Args:
      run: The settings.
      spec: The game.
      folder: Where past snapshots are.
      discovered: The options that members have discovered so far.
      members_only: Whether the past is left out, as it is during discovery.
      rng: Draws lineups and snapshots.
    """
    acting, num_past = run.acting, 0
    if run.opponents != "self":
      fixed: Sequence[policy.Player] = players.load(run.opponents, spec)
      weights, share = list(acting.opponent_weights or [1.0] * len(fixed)), 1.0
    else:
      fixed = discovered
      share = (
        (1 - acting.past_share) * run.discovery.partner_share * bool(fixed)
      )
      weights = [share / len(fixed) for _ in fixed]
      if acting.past_share and not members_only:
        # Every block costs a call a step, which a small share is not worth.
        num_past = 2 if fixed else past.NUM_BLOCKS
        weights = [acting.past_share / (num_past - 1)] * num_past + weights
        share += acting.past_share
    matchmaker = matchmaking.Matchmaker(
      spec,
      run.population_size * acting.batches * run.learner.batch_size,
      weights,
      share,
      rng,
      acting.one_opponent,
    )
    self.seating = matchmaker.seating
    seats = matchmaker.frozen_seats[num_past:]
    self.blocks = list(map(loop.PolicySeats, fixed, seats))
    self._past = None
    if num_past:
      self._past = past.SnapshotOpponents(
        run, folder, spec, matchmaker, rng, num_past
      )
      self.blocks = self._past.blocks + self.blocks

  def update(self) -> None:
    """Moves the past on. Call it between unrolls."""
    if self._past:
      self._past.update()
