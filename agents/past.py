"""Seats a population's own past snapshots against it."""

import numpy as np

from opre.agents import players
from opre.core import config
from opre.core import game
from opre.core import policy
from opre.play import loop
from opre.play import matchmaking
from opre.runs import folder as folder_lib

NUM_BLOCKS = 4


class SnapshotOpponents:
  """Rotates snapshots through a few blocks of seats.

  One block at a time is closed to new games. Once its last game has ended it
  takes a new snapshot, so no opponent changes during an episode.

  Attributes:
    blocks: The seats of the snapshots.
  """

  def __init__(
    self,
    run: config.Run,
    folder: folder_lib.Folder,
    spec: game.GameSpec,
    matchmaker: matchmaking.Matchmaker,
    rng: np.random.Generator,
    num_blocks: int = NUM_BLOCKS,
  ):
    """Takes over the first `num_blocks` of the matchmaker's frozen players."""
    self._run, self._folder, self._spec = run, folder, spec
    self._matchmaker, self._rng = matchmaker, rng
    nobody = policy.Player("nobody", policy.RandomPolicy(spec))
    seats = matchmaker.frozen_seats[:num_blocks]
    self.blocks = [loop.PolicySeats(nobody, n) for n in seats]
    self._weight = matchmaker.weights[0]
    matchmaker.weights[:num_blocks] = 0
    self._closed = 0

  def update(self) -> None:
    """Fills the closed block if it is empty, and then closes the next."""
    if self._matchmaker.is_seated(self._closed):
      return
    member = self._folder.member(self._rng.integers(self._run.population_size))
    steps = member.snapshot_steps()
    if not steps or steps[-1] < max(self._run.acting.past_after, 1):
      return
    path = member.snapshot(self._rng.choice(steps[len(steps) // 2 :]))
    player = players.from_snapshot(
      str(path),
      path,
      self._spec,
      agent=self._run.agent,
      hold_option=self._run.acting.hold_option,
      random_option=self._run.acting.past_random_option,
      together=self._run.acting.one_opponent,
    )
    self.blocks[self._closed].seat(player)
    self._matchmaker.weights[self._closed] = self._weight
    self._closed = (self._closed + 1) % len(self.blocks)
    self._matchmaker.weights[self._closed] = 0
