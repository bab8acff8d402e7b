"""An actor (Algorithm 1): it plays hundreds of games for a whole population."""

from collections.abc import Sequence

import acme
import numpy as np
import tree

from opre.agents import behaviour
from opre.agents import opponents
from opre.agents import queues
from opre.agents import table
from opre.agents import variables
from opre.core import architecture as architecture_lib
from opre.core import config
from opre.core import game as game_lib
from opre.core import policy
from opre.core import seeding
from opre.core import stages
from opre.core import unroll as unroll_lib
from opre.play import loop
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
        options = behaviour.Behaviour(
          forward, random_option=True, together=run.acting.one_opponent
        )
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
    self._builder = unrolls.Builder(
      spec, run.learner.unroll_length, np.repeat(pay, seats, axis=0)
    )
    self._states = self._copy_states()

  def run(self) -> None:
    while True:
      self.step()

  def step(self) -> bool:
    """Plays and queues an unroll, unless a queue has yet to take the last."""
    if not self.flush():
      return False
    for follower in dict.fromkeys([*self._acting, *self._followers]):
      if follower.count("steps") < self._run.num_steps:
        follower.update()
    if self._read_stages() != self._stages:
      self._seat()
    self._opponents.update()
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
      if self._run.recipe == "discovery":
        drawn[stages.OPTION] = np.concatenate([state.option for state in after])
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
