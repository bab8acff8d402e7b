import contextlib
import subprocess
import sys
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import acme
from acme.utils import loggers
import numpy as np

from opre import environments
from opre.agents import acme_agent
from opre.agents import learner as learner_lib
from opre.agents import players
from opre.core import config
from opre.core import game
from opre.losses import mixtures
from tests import manual
from tests.agents import acme_rigs
from tests.environments.external import relay


class AcmeAgentTest(parameterized.TestCase):
  def test_the_manual_trains_opre_in_the_environment_loop(self):
    names = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
      exec(manual.blocks("docs/acme.md")[0], names)
      (player,) = players.load("my_agent.npz", environments.make("rws").spec)
    agent = names["agent"]
    self.assertIsInstance(agent, acme.Actor)
    self.assertIsInstance(agent.learner, acme.Learner)
    self.assertGreaterEqual(agent.learner.counts()["updates"], 3)
    self.assertEqual(player.info["steps"], agent.learner.counts()["steps"])

  @parameterized.parameters(("rws", 1), ("arena", 4))
  def test_batches_are_what_the_actor_saw_and_did(self, name, others):
    environment = environments.single_seat_env(name, seed=0, max_steps=7)
    run = config.Run(
      learner=config.Learner(unroll_length=5, batch_size=8),
      acting=config.Acting(hold_option=False),
    )
    learner = learner_lib.Learner(environment.game_spec, run, iter(()))
    for variable in learner.variables.values():  # Far from a uniform policy.
      variable.assign_add(np.cos(np.cumsum(np.ones(variable.shape), -1)) / 4)
    batches = []
    adder = acme_agent.Adder(run.learner, environment.concealed, batches.append)
    actor = acme_agent.Actor(environment.game_spec, run, learner, adder)
    log = loggers.InMemoryLogger()
    acme.EnvironmentLoop(environment, actor, logger=log).run(num_steps=60)

    batch = batches[0]
    self.assertEqual(batch.concealed["view"].shape, (6, 8, others, 4, 4))
    np.testing.assert_array_equal(batch.action[-1, :-1], batch.action[0, 1:])
    np.testing.assert_array_equal(
      batch.previous_action[1:],
      np.where(batch.step_type[1:] == game.FIRST, -1, batch.action[:-1]),
    )
    ended = np.count_nonzero(batch.step_type[1:] == game.LAST)
    lengths = [record["episode_length"] for record in log.data[:ended]]
    self.assertEqual(list(batch.episodes.sum(0)[::2]), [ended, sum(lengths)])
    outputs = learner.network(batch)
    log_mu = mixtures.policy(
      mixtures.log_softmax(outputs.p), mixtures.log_softmax(outputs.eta, 1)
    )
    chosen = np.take_along_axis(log_mu.numpy(), batch.action[None], 0)[0]
    np.testing.assert_allclose(chosen, batch.log_prob, atol=1e-4)

  def test_a_turn_based_game_gives_a_row_for_each_own_turn(self):
    environment = environments.single_seat_env(relay.NAME, seed=0)
    agent = acme_rigs.agent(environment, learner={"batch_size": 8})
    relay.LEDGER.clear()
    with mock.patch.object(
      agent.learner, "learn", wraps=agent.learner.learn
    ) as learn:
      acme_rigs.loop(environment, agent, episodes=25)
    batch = learn.call_args_list[0].args[0]
    for t, b in np.argwhere(batch.step_type[:-1] <= game.MID):
      seed, seat, move = batch.observation["trace"][t, b].tolist()
      episode = relay.LEDGER[seed]
      earned = episode.earned(seat, move)
      if batch.step_type[t, b] == game.FIRST:
        earned += episode.pay[:move, seat].sum()
      self.assertEqual(
        [seat, batch.action[t, b], batch.reward[t + 1, b]],
        [episode.movers[move], episode.actions[move], earned],
      )

  def test_restored_weights_act_at_once(self):
    environment = environments.single_seat_env("rws", seed=0)
    a, b, c = (
      acme_agent.Agent(environment, config.Run(seed=seed)) for seed in (0, 0, 1)
    )
    for variable in a.learner.variables.values():  # Its counts stay at 0.
      variable.assign_add(np.cos(np.cumsum(np.ones(variable.shape), -1)))
    b.learner.restore(a.learner.save())
    c.learner.restore(a.learner.save())
    b.update()
    c.update()
    timestep = environment.reset()

    def actions(actor):
      actor.observe_first(timestep)
      return [int(actor.select_action(timestep.observation)) for _ in range(30)]

    for seed, restored in enumerate([b, c]):
      run = config.Run(
        seed=seed, evaluation=config.Evaluation(hold_option=True)
      )
      expected = acme_agent.Actor(environment.game_spec, run, a)
      self.assertEqual(actions(restored), actions(expected))

  def test_the_manual_runs_acmes_dqn_on_our_game(self):
    # In a process of its own, because it patches Reverb and leaves a server.
    check = """
import os
print("updates", int(agent._learner.state["num_steps"]), flush=True)
os._exit(0)
"""
    result = subprocess.run(
      [sys.executable, "-c", manual.blocks("docs/acme.md")[2] + check],
      cwd=manual.ROOT,
      capture_output=True,
      text=True,
      timeout=300,
    )
    self.assertEqual(result.returncode, 0, result.stderr)
    self.assertGreater(int(result.stdout.split()[-1]), 10)


if __name__ == "__main__":
  absltest.main()
