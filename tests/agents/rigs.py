"""A real actor whose queues and weights a test holds in place of learners."""

import functools

import numpy as np
import tree

from opre.agents import population_actor
from opre.agents import queues
from opre.agents import table
from opre.core import architecture as architecture_lib
from opre.core import unroll as unroll_lib
from opre.runs import snapshots
from tests.opre.networks import samples


def signed(weights, action):
  """Returns weights that always take one action."""
  bias = np.zeros_like(weights["eta/b"])
  bias[..., action] = 200
  return weights | {"eta/b": bias}


class Rig:
  """Plays `run` with fixed random weights, and keeps what the actor sends.

  Attributes:
    networks: Each member's Sonnet network, with its first weights.
    weights: Those weights.
    unrolls: For each member, every batch that has arrived.
  """

  def __init__(self, run, game, folder=None, servers=None, seed=0):
    self.run, self.game, self._folder, self._seed = run, game, folder, seed
    members = range(run.population_size)
    self.architecture = architecture_lib.Architecture(
      game.spec, run.network, table.get(run.agent).heads
    )
    made = [samples.network(self.architecture, seed=n) for n in members]
    self.networks, self.weights = zip(*made, strict=True)
    self.unrolls = [[] for _ in members]
    self._servers = servers or [queues.InMemory() for _ in members]
    for member in members:
      self.publish(member, self.weights[member])

  @functools.cached_property
  def actor(self):
    addresses = [server.address for server in self._servers]
    return population_actor.PopulationActor(
      self.run, self.game, self._folder, addresses, self._seed
    )

  def publish(self, member, weights, updates=0, steps=0):
    counts = {"steps": np.array(steps), "updates": np.array(updates)}
    self._servers[member].publish({"network": weights, "counts": counts})

  def save(self, path, weights, steps=0):
    """Writes `weights` as a snapshot for this game."""
    spec = self.game.spec
    header = snapshots.Header(
      agent=self.run.agent,
      heads=self.architecture.heads,
      network=self.run.network,
      game=spec.name,
      rules={},
      rules_version=spec.rules_version,
      interface=snapshots.interface(spec),
      steps=steps,
      origin={},
    )
    snapshots.save(path, snapshots.Snapshot(header, weights))

  def play(self, rounds):
    """Has the actor play that many unrolls, and empties the queues."""
    structure = unroll_lib.zeros(self.architecture, state=(0, 0))
    for _ in range(rounds):
      assert self.actor.step()
      flushed = False
      while not flushed:
        flushed = self.actor.flush()
        for server, unrolls in zip(self._servers, self.unrolls, strict=True):
          while server.ready():
            unrolls.append(tree.unflatten_as(structure, server.take()))
    return self
