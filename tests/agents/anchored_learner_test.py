"""The learner of the `equilibrium` recipe."""

from unittest import mock

from absl.testing import absltest
import numpy as np

from opre import environments
from opre.agents import anchored_learner
from opre.agents import learner
from opre.agents import normaliser
from opre.core import errors
from opre.core import game
from tests.agents import rigs
from tests.agents import tiny
from tests.environments.external import relay

_WINDOW = 0.5


class AnchoredLearnerTest(absltest.TestCase):
  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    cls.settings = tiny.run(
      recipe="equilibrium",
      population_size=1,
      loss={"reward_scale": "auto"},
      equilibrium={"window": _WINDOW},
    )
    cls.game = environments.make(relay.NAME)
    cls.unrolls = rigs.Rig(cls.settings, cls.game).play(6).unrolls[0][:4]
    student = cls._make(seed=0)
    cls.states, cls.results = [student.save()], []
    for unroll in cls.unrolls:
      cls.results.append(student.learn(unroll))
      cls.states.append(student.save())

  @classmethod
  def _make(cls, seed):
    return anchored_learner.AnchoredLearner(
      cls.game.spec, cls.settings, iter(()), seed
    )

  def test_the_anchor_starts_as_the_network_and_then_trails_it(self):
    expected = 0
    for n in range(4):
      weights = self.states[n]["network/eta/w"]
      expected += (weights - expected) / (1 + _WINDOW * n)
      np.testing.assert_allclose(
        self.states[n + 1]["anchor/network/eta/w"], expected, atol=1e-6
      )
    self.assertGreater(np.abs(expected - weights).max(), 1e-3)

  def test_weights_are_divided_by_the_root_of_an_episodes_moves(self):
    kinds, found = self.unrolls[0].step_type[:-1], self.results[0]
    root = np.sqrt((kinds <= game.MID).sum() / (kinds == game.FIRST).sum())
    self.assertGreater(root, 1.1)
    own = self.settings.equilibrium
    for term, figure, weight in (
      ("loss_anchor", "kl_anchor", own.anchor),
      ("loss_hindsight", "kl_hindsight", own.hindsight),
      ("loss_entropy", "entropy_pi", -tiny.LOSS.entropy),
    ):
      np.testing.assert_allclose(
        found[term] / found[figure], weight / root, rtol=1e-4
      )

  def test_a_restored_learner_makes_the_same_updates(self):
    other = self._make(seed=1)
    plain = {k: x for k, x in self.states[2].items() if "anchor" not in k}
    with self.assertRaisesRegex(errors.UserError, "anchor"):
      other.restore(plain)
    other.restore(self.states[2])
    for unroll in self.unrolls[2:]:
      other.learn(unroll)
    np.testing.assert_equal(other.save(), self.states[4])

  def test_only_cut_offs_shorten_the_critics_view(self):
    student = self._make(seed=0)
    kinds = np.int8([[game.FIRST, *[game.MID] * 3, game.LAST, game.FIRST]]).T
    for at_end, factor in ((0, 1), (1, 1 - 1 / 4)):
      discount = np.where(kinds == game.LAST, at_end, 1).astype(np.float32)
      unroll = self.unrolls[0]._replace(step_type=kinds, discount=discount)
      student.restore(self.states[0])
      with mock.patch.object(learner.Learner, "learn") as learn:
        student.learn(unroll)
      np.testing.assert_allclose(
        learn.call_args.args[0].discount, factor * discount
      )
      self.assertEqual(student.normaliser.horizon, 4)

  def test_a_return_is_at_most_a_horizon_of_rewards(self):
    sizes = normaliser.Normaliser(discount=0.9)
    sizes.observe_rewards(np.array([-2.0, -2.0]))
    sizes.observe_targets(1e6, 0.0, sizes.scales())
    self.assertAlmostEqual(sizes.scales().reward, 1 / 20)


if __name__ == "__main__":
  absltest.main()
