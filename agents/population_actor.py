"""An actor (Algorithm 1): it plays hundreds of games for a whole population."""

from collections.abc import Sequence
import functools

import acme
import numpy as np
import tree

from opre.agents import behaviour
from opre.agents import past
from opre.agents import players
from opre.agents import queues
from opre.agents import table
from opre.agents import variables
from opre.core import architecture as architecture_lib
from opre.core import config
from opre.core import game as game_lib
from opre.core import policy
from opre.core import seeding
from opre.core import unroll as unroll_lib
from opre.play import loop
from opre.play import matchmaking
from opre.play import unrolls
from opre.runs import folder as folder_lib


class PopulationActor(acme.Worker):
  """Plays one unroll for every member's seats, queues it, and repeats."""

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
    self._run = run
    spec, agent = game.spec, table.get(run.agent)
    architecture = architecture_lib.Architecture(spec, run.network, agent.heads)
    self._clients = [address.connect() for address in learners]
    self._followers = [
      variables.Follower(client, agent, architecture)
      for client in self._clients
    ]
    seats = run.acting.batches * run.learner.batch_size
    self._members = [
      loop.Block(
        policy.Player(
          f"member {index}",
          behaviour.Behaviour(follower.forward, run.acting.hold_option),
        ),
        seats,
      )
      for index, follower in enumerate(self._followers)
    ]
    rng = np.random.default_rng(seeding.derive(seed, "matchmaking"))
    self._past = None
    total = seats * len(learners)
    match = functools.partial(
      matchmaking.Matchmaker,
      spec,
      total,
      rng=rng,
      one_opponent=run.acting.one_opponent,
    )
    if run.opponents != "self":
      opponents = players.load(run.opponents, spec)
      weights = run.acting.opponent_weights or [1.0] * len(opponents)
      matchmaker = match(weights, 1.0)
      frozen = list(map(loop.Block, opponents, matchmaker.frozen_seats))
    elif share := run.acting.past_share:
      matchmaker = match([1.0] * past.NUM_BLOCKS, share)
      self._past = past.Past(run, folder, spec, matchmaker, rng)
      frozen = self._past.blocks
    else:
      matchmaker, frozen = match([], 0), []
    num_games = len(matchmaker.seating.lineup)
    self._loop = loop.Loop(
      game.batch(num_games, seeding.derive(seed, "games")),
      [*self._members, *frozen],
      matchmaker.seating,
      seed,
    )
    pay = unrolls.pay(spec, run.acting.pseudo_rewards, len(learners))
    self._builder = unrolls.Builder(
      spec, run.learner.unroll_length, np.repeat(pay, seats, axis=0)
    )
    self._states = self._copy_states()
    self._unconfirmed: list[queues.Client] = []

  def run(self) -> None:
    while True:
      self.step()

  def step(self) -> bool:
    """Plays and queues an unroll, unless a queue has yet to take the last."""
    if not self.flush():
      return False
    for follower in self._followers:
      if follower.count("steps") < self._run.num_steps:
        follower.update()
    if self._past:
      self._past.update()
    states = self._states
    while self._builder.rows_needed:
      if self._builder.rows_needed == 1:  # The next unroll starts here too.
        self._states = self._copy_states()
      row = self._loop.step()
      after = [member.state for member in self._members]
      drawn = {
        name: np.concatenate([state.drawn[name] for state in after])
        for name in after[0].drawn
      }
      self._builder.add(
        row._replace(observation={**row.observation, **drawn}),
        np.concatenate([state.log_prob for state in after]),
      )
    self._send(states)
    return True

  def flush(self) -> bool:
    """Returns whether every unroll has reached its queue."""
    while self._unconfirmed and self._unconfirmed[-1].flush():
      self._unconfirmed.pop()
    return not self._unconfirmed

  def close(self) -> None:
    """An actor has nothing to save."""

  def _copy_states(self) -> list[policy.State]:
    return [tree.map_structure(np.copy, m.state.core) for m in self._members]

  def _send(self, states: Sequence[policy.State]) -> None:
    columns, episodes = self._builder.take()
    size, batches = self._run.learner.batch_size, self._run.acting.batches
    for member, follower in enumerate(self._followers):
      if follower.count("steps") >= self._run.num_steps:
        continue  # It plays on for the others' sake.
      for batch in range(batches):
        start = (member * batches + batch) * size
        seats = slice(start, start + size)
        unroll = unroll_lib.Unroll(
          **_select(columns, np.s_[:, seats]),
          state=_select(
            states[member], np.s_[batch * size : (batch + 1) * size]
          ),
          episodes=episodes[seats],
          updates=np.array(follower.count("updates")),
        )
        self._clients[member].offer(tree.flatten(unroll))
      self._unconfirmed.append(self._clients[member])


def _select(nest: policy.State, index: object) -> policy.State:
  return tree.map_structure(lambda x: np.ascontiguousarray(x[index]), nest)
