"""The Acme agent with a torso of the user's own."""

import os
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import sonnet as snt
import tensorflow as tf
import tree

from opre.agents import acme_agent
from opre.agents import learner
from opre.agents import table
from opre.core import architecture
from opre.core import errors
from opre.core import unroll
from tests.agents import acme_rigs as rigs
from tests.agents import tiny


def _cells(observation):
  return snt.flatten(tf.cast(observation["view"], tf.float32))


def _plain():
  return snt.Sequential([_cells, snt.Linear(4), tf.tanh])


def _values(variables):
  return [x.numpy() for x in variables]


def _log_probs(player, seat):
  """Returns those of the same random draws from a fixed observation."""
  seen = {name: np.array([x] * 4) for name, x in seat.observation.items()}
  state, rng = player.policy.initial_state(4), np.random.default_rng(0)
  return player.policy.step(seen, np.ones(4, bool), state, rng)[1].log_prob


class TorsoTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.seat = rigs.environment()

  @parameterized.parameters(*table.AGENTS)
  def test_every_agents_policy_and_value_depend_on_the_torso(self, name):
    tf.random.set_seed(0)
    # A critic of a few ReLUs may start with all of them off.
    torso, run = _plain(), tiny.run(agent=name, network={"critic_units": 0})
    agent = learner.agent_of(run, torso)
    of = architecture.Architecture(
      self.seat.game_spec, run.network, agent.heads
    )
    network = agent.network(of)
    row = unroll.zeros(of, network.initial_state(1))
    row.observation["view"] += 1
    with tf.GradientTape(persistent=True) as tape:
      outputs = network(tree.map_structure(tf.convert_to_tensor, row))
    for output in (outputs.eta, outputs.c):
      for gradient in tape.gradient(output, torso.variables):
        self.assertTrue(np.any(gradient))

  def test_it_learns_from_what_it_had_and_its_copies_stand_apart(self):
    torso, timestep = rigs.Torso(), self.seat.reset()
    torso({"view": timestep.observation["view"][None]}, is_training=True)
    given = _values(torso.variables)
    agent = rigs.agent(self.seat, torso)
    rigs.play(self.seat, agent, 5)  # Too few for an update.
    np.testing.assert_equal(_values(torso.variables), given)

    kept = [torso.frozen, torso.norm.moving_mean.average]
    frozen, average = _values(kept)
    trained, player = _values(torso.trainable_variables), agent.player()
    early = _log_probs(player, timestep)
    second = rigs.Torso()
    actor = acme_agent.Actor(
      self.seat.game_spec, tiny.run(), agent, torso=second
    )
    rigs.loop(self.seat, agent, 3)
    np.testing.assert_equal(kept[0].numpy(), frozen)
    self.assertTrue(np.all(kept[1] != average))
    for old, new in zip(trained, torso.trainable_variables, strict=True):
      self.assertTrue(np.any(new != old), new.name)
    np.testing.assert_equal(_log_probs(player, timestep), early)
    actor.update()
    np.testing.assert_equal(_values(second.variables), _values(torso.variables))

    def memory():
      agent.observe_first(timestep)
      agent.select_action(timestep.observation)
      return agent.save()["memory"]["core"][0]

    before = memory()
    torso.gain.assign(0.0)
    self.assertGreater(np.abs(memory() - before).max(), 1e-3)

  def test_it_writes_no_snapshot(self):
    agent = rigs.agent(self.seat, snt.Sequential([_cells]))  # No variables.
    with tempfile.TemporaryDirectory() as folder:
      with self.assertRaisesRegex(errors.UserError, "has no snapshot"):
        agent.save_snapshot(os.path.join(folder, "player.npz"))
      self.assertEmpty(os.listdir(folder))

  def test_a_torso_that_cannot_work_is_refused_with_the_cause(self):
    stray = snt.Linear(3)
    double = [_cells, lambda x: tf.cast(x, tf.float64), snt.Linear(3)]
    for cause, torso in [
      ("must be an instance", rigs.Torso),
      ("must be an instance", _cells),
      (r"cannot read .*'view': \w+ \[N, 4, 4\]", snt.nets.MLP([3])),
      ("returned a dict", snt.Sequential([dict])),
      (r"returned \(\)", snt.Sequential([_cells, tf.reduce_sum])),
      ("neither trained", snt.Sequential([lambda x: stray(_cells(x))])),
      ("only float32", snt.Sequential(double)),
    ]:
      with self.assertRaisesRegex(errors.UserError, cause):
        rigs.agent(self.seat, torso)
    with self.assertRaisesRegex(errors.UserError, "network of its own"):
      rigs.agent(self.seat, _plain(), agent="tests.agents.gru_agent:AGENT")


if __name__ == "__main__":
  absltest.main()
