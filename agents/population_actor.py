"""An actor (Algorithm 1): it plays hundreds of games for a whole population."""

from collections.abc import Sequence
from typing import Any

import acme
import numpy as np
import tree

from opre.agents import behaviour
from opre.agents import opponents
from opre.agents import queues
from opre.agents import quirks
from opre.agents import table
from opre.agents import variables
from opre.core import architecture as architecture_lib
from opre.core import config
from opre.core import game as game_lib
from opre.core import policy
from opre.core import seeding
from opre.core import stages
from opre.core import unroll as unroll_lib
from opre.networks.cpu import forward as forward_lib
from opre.play import loop
from opre.play import turns
from opre.play import unrolls
from opre.runs import folder as folder_lib

_Batches = list[tuple[int, unroll_lib.Unroll]]  # Each with its member.


class PopulationActor(acme.Worker):
  """Plays one unroll for every member's seats, queues it, and repeats.

  In a turn-based game it queues a batch as soon as enough unrolls are full.
  """

  finished = False  # It plays for as long as the run lasts.

  def __init__(
    self,
    run: config.Run,
    game: game_lib.Game,
    folder: folder_lib.Folder,
    learners: Sequence[queues.Address],
    seed: int,
  ):
    """Connects to the learners and seats everyone.

    Args:
      run: The settings.
      game: What to play.
      folder: Where past snapshots are, if they are seated.
      learners: One for each member.
      seed: New for every actor and every start, so that no episode repeats.
    """
    self._run, self._game, self._folder, self._seed = run, game, folder, seed
    self._clients = [address.connect() for address in learners]
    self._followers = [self._follow(c, run.agent) for c in self._clients]
    self._unconfirmed: list[queues.Client] = []
    self._seat()

  def _follow(
    self, client: queues.Client, agent: str, network: str = "network"
  ) -> variables.PolicyClient:
    record = table.get(agent)
    architecture = architecture_lib.Architecture(
      self._game.spec, self._run.network, record.heads
    )
    return variables.PolicyClient(client, record, architecture, network)

  def _partner(self, forward: forward_lib.Forward) -> policy.Policy:
    options = behaviour.Behaviour(
      forward, random_option=True, together=self._run.acting.one_opponent
    )
    if share := self._run.discovery.quirk_share:
      return quirks.Quirky(options, share, self._game.spec.num_actions)
    return options

  def _read_stages(self) -> list[stages.Stage | None]:
    if self._run.recipe != "discovery":
      return [None] * len(self._followers)
    return [stages.Stage(each.count("stage")) for each in self._followers]

  def _seat(self) -> None:
    """Starts new games, for the stages that the members are in."""
    run, spec, seed = self._run, self._game.spec, self._seed
    self._stages = self._read_stages()
    if run.recipe == "discovery":
      seed = seeding.derive(seed, "stages", str(self._stages))
    seats = run.acting.batches * run.learner.batch_size
    self._members, self._acting, discovered = [], [], []
    for index, stage in enumerate(self._stages):
      client, follower = self._clients[index], self._followers[index]
      discovers = stage == stages.Stage.DISCOVER
      if discovers:
        follower = self._follow(client, "opre", "discovery")
      elif stage is not None and follower.count("found"):
        forward = self._follow(client, "opre", "discovery").forward
        options = self._partner(forward)
        discovered.append(policy.Player(f"options of member {index}", options))
      acting = behaviour.Behaviour(
        follower.forward, run.acting.hold_option, random_option=discovers
      )
      self._acting.append(follower)
      self._members.append(
        loop.PolicySeats(policy.Player(f"member {index}", acting), seats)
      )
    self._opponents = opponents.Opponents(
      run,
      spec,
      self._folder,
      discovered,
      all(stage == stages.Stage.DISCOVER for stage in self._stages),
      np.random.default_rng(seeding.derive(seed, "matchmaking")),
    )
    seating = self._opponents.seating
    self._loop = loop.Loop(
      self._game.batch(len(seating.lineup), seeding.derive(seed, "games")),
      [*self._members, *self._opponents.blocks],
      seating,
      seed,
    )
    pay = unrolls.pay(spec, run.acting.pseudo_rewards, len(self._members))
    self._recorder = unrolls.Recorder(np.repeat(pay, seats, axis=0))
    length, size = run.learner.unroll_length, run.learner.batch_size
    self._builder = unrolls.Builder(length)
    reads_endings = run.recipe == "discovery"
    self._turns = [
      turns.Builder(length, size, seats, member.state.core, reads_endings)
      for member in self._members
      if spec.turn_based
    ]
    self._until_rotation = 0

  def run(self) -> None:
    while True:
      self.step()

  def step(self) -> bool:
    """Plays and queues batches, unless a queue has yet to take the last."""
    if not self.flush():
      return False
    for follower in dict.fromkeys([*self._acting, *self._followers]):
      if follower.count("steps") < self._run.num_steps:
        follower.update()
    if self._read_stages() != self._stages:
      self._seat()
    if self._until_rotation <= 0:  # Once for each unroll of every seat.
      self._opponents.update()
      self._until_rotation = self._run.acting.batches * len(self._members)
    play = self._play_turn if self._turns else self._play
    while not (batches := play()):
      pass
    self._until_rotation -= len(batches)
    self._send(batches)
    return True

  def flush(self) -> bool:
    """Returns whether every unroll has reached its queue."""
    while self._unconfirmed and self._unconfirmed[-1].flush():
      self._unconfirmed.pop()
    return not self._unconfirmed

  def close(self) -> None:
    """An actor has nothing to save."""

  def _row(self) -> dict[str, Any]:
    """Plays a step, and returns it for the seats of all members."""
    step = self._loop.step()
    after = [member.state for member in self._members]
    drawn = {
      name: np.concatenate([x.drawn[name] for x in after])
      for name in after[0].drawn
    }
    if self._run.recipe == "discovery":
      drawn[stages.OPTION] = np.concatenate([x.option for x in after])
    log_prob = np.concatenate([x.log_prob for x in after])
    return self._recorder.read(step, drawn) | {"log_prob": log_prob}

  def _play(self) -> _Batches:
    """Plays a step. An unroll's `state` has a part for each of its batches."""
    states = self._batch_states() if self._builder.needs_state else None
    unroll = self._builder.add(**self._row(), state=states, updates=None)
    if unroll is None:
      return []
    size, batches = self._run.learner.batch_size, []
    for i, state in enumerate(unroll.state):
      member = i // self._run.acting.batches
      seats = slice(i * size, (i + 1) * size)
      updates = self._followers[member].count("updates")
      batches.append((member, unrolls.split(unroll, seats, state, updates)))
    return batches

  def _play_turn(self) -> _Batches:
    row, batches = self._row(), []
    for index, member in enumerate(self._members):
      seats = slice(index * member.num_seats, (index + 1) * member.num_seats)
      updates = self._followers[index].count("updates")
      full = self._turns[index].add(row, seats, member.state.core, updates)
      batches += [(index, batch) for batch in full]
    return batches

  def _batch_states(self) -> list[policy.State]:
    size = self._run.learner.batch_size
    return [
      tree.map_structure(
        lambda x, i=i: x[i : i + size].copy(), member.state.core
      )
      for member in self._members
      for i in range(0, member.num_seats, size)
    ]

  def _send(self, batches: _Batches) -> None:
    for member, batch in batches:
      if self._followers[member].count("steps") >= self._run.num_steps:
        continue  # It plays on for the others' sake.
      self._clients[member].offer(tree.flatten(batch))
      if self._clients[member] not in self._unconfirmed:
        self._unconfirmed.append(self._clients[member])
