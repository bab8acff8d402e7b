"""Each learner solves Catch. Random play scores -0.5."""

import dataclasses
import functools

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import threadpoolctl

from opre.agents.transfer import loop as loop_lib
from opre.agents.transfer import ppo
from opre.agents.transfer import rainbow
from opre.agents.transfer import router
from opre.agents.transfer import zoned_opre
from opre.core import settings
from opre.core import transfer_config
from tests.agents.transfer import catch

_RUN = settings.updated(
  transfer_config.Run(preset="smoke"),
  {
    "discount": 0.9,
    "network": {"convolutions": [[16, 4, 4]], "units": 64},
    "joint": {"unroll_length": 8, "minibatches": 2, "learning_rate": 2e-3},
    "rainbow": {
      "discount": 0.7,
      "n_step": 2,
      "support": 1.25,
      "below": 1,
      "atoms": 11,
      "learning_rate": 2e-3,
      "warm_up": 200,
      "batch_size": 32,
      "update_period": 8,
      "target_period": 200,
    },
    "opre": {"options": 2, "unroll_length": 4, "lstm": 32},
  },
)


def _play(agent, steps, learn=True, num_zones=1, scale=1.0):
  """Returns the mean return of the last 200 episodes."""
  loop = loop_lib.Loop(
    catch.GameBatch(32, 0, num_zones), agent, scale, shaped=False
  )
  for _ in range(steps // 24):  # A quarter of the rows end an episode.
    loop.step(learn)
  return np.mean([episode.total_return for episode in loop.episodes[-200:]])


class LearningTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.enter_context(threadpoolctl.threadpool_limits(1))

  def check(self, agent, steps, least):
    agent.begin(_RUN.joint, 0, None)
    self.assertGreater(_play(agent, steps), least)
    state, weights = agent.save(), agent.weights()

    agent.begin(_RUN.joint, 1, None)
    self.assertLess(_play(agent, 600, learn=False), 0)
    agent.restore(state)
    np.testing.assert_equal(agent.save(), state)
    agent.begin(_RUN.joint, 1, weights)
    self.assertGreater(_play(agent, 600, learn=False), least - 0.1)

  @parameterized.parameters(False, True)
  def test_ppo(self, curious):
    self.check(ppo.Ppo(catch.GameBatch.spec, _RUN, curious), 9000, 0.85)

  def test_rainbow_learns_the_known_values(self):
    agent = rainbow.Rainbow(catch.GameBatch.spec, _RUN)
    self.check(agent, 5000, 0.7)
    games = catch.GameBatch(16, seed=1)
    frame = games.advance(np.zeros((16, 1), int), np.ones(16, bool))
    values = agent._act(frame.observation["pixels"][:, 0], np.zeros(2, "i4"))
    # Every ball can be caught, which pays 1 on the third step.
    np.testing.assert_allclose(np.max(values, axis=1), 0.7**2, atol=0.1)
    self.assertLen(np.unique(values, axis=0), 16)  # Each explores by itself.

  def test_opre_sees_with_large_rewards_and_goes_on_without_the_zone(self):
    agent = zoned_opre.ZonedOpre(catch.GameBatch.spec, _RUN)
    play = functools.partial(_play, agent, num_zones=2, scale=1000)
    agent.begin(_RUN.joint, 0, None)
    self.assertGreater(play(20_000), 0.7)
    figures, weights = agent.figures(), agent.weights()
    batches = (20_000 // 24 - 1) // _RUN.joint.unroll_length
    self.assertEqual(figures["updates"], batches * _RUN.ppo.epochs * 2)
    self.assertContainsSubset(["loss_kl", "entropy_q", "entropy_p"], figures)

    tuning, tuned = dataclasses.replace(_RUN.joint, learning_rate=1e-4), []
    step = agent.step
    for lie in (0, 1):
      agent.step = lambda row, learn, lie=lie: step(
        row._replace(zone=row.zone ^ lie), learn
      )
      agent.begin(tuning, 0, weights)
      self.assertGreater(play(1500), 0.7)
      tuned.append(agent.weights())
    np.testing.assert_equal(*tuned)
    self.assertTrue((tuned[0]["p/w"] != weights["p/w"]).any())

  def test_opres_flat_control(self):
    agent = zoned_opre.ZonedOpre(catch.GameBatch.spec, _RUN, "baseline")
    self.check(agent, 15_000, 0.7)
    self.assertNoCommonElements(["p/w", "q/w"], agent.weights())

  def test_the_router_names_the_zone_of_new_frames(self):
    def frames(seed):
      games = catch.GameBatch(64, seed, num_zones=2)
      frame = games.advance(np.zeros((64, 1), int), np.ones(64, bool))
      return frame.observation["pixels"][:, 0], frame.concealed["zone"][:, 0]

    run = settings.updated(_RUN, {"router.batch_size": 16})
    classifier = router.Router(catch.GameBatch.spec, run, 2)
    classifier.fit(*frames(0), lambda: None)
    pixels, zones = frames(1)
    votes = [classifier.votes(pixels[zones == z]).tolist() for z in (0, 1)]
    self.assertEqual(votes, [[32, 0], [0, 32]])


if __name__ == "__main__":
  absltest.main()
