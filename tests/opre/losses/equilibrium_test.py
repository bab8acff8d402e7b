"""The `equilibrium` recipe's terms, against a separate NumPy calculation."""

from absl.testing import absltest
import numpy as np
from scipy import special
import tensorflow as tf

from opre.core import game
from opre.core import outputs as outputs_lib
from opre.losses import equilibrium
from tests.opre.networks import samples


class TermsTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    rng = np.random.default_rng(0)
    spec = samples.spec(samples.GRID | samples.MASK)
    unroll = samples.unroll(samples.architecture("opre", spec))
    rows = unroll.step_type.shape
    self.legal = np.moveaxis(unroll.observation[game.ACTION_MASK], -1, 0)
    self.acted = unroll.step_type <= game.MID
    self.acted[-1] = False

    def logits(*shape):
      return rng.normal(size=(*shape, *rows)).astype(np.float32)

    p, q = logits(3), logits(3)
    eta = np.where(self.legal, logits(3, 4), np.float32(-1e9))
    past = np.where(self.legal, logits(4), np.float32(-1e9))
    options = special.softmax(eta, 1)
    self.pi = (special.softmax(q, 0)[:, None] * options).sum(0)
    self.mu = (special.softmax(p, 0)[:, None] * options).sum(0)
    self.past = special.softmax(past, 0)
    unroll.observation[equilibrium.ANCHOR] = special.log_softmax(past, 0)
    self.logits = {"p": p, "q": q, "eta": eta, "c": logits(3)}
    self.logits = {k: tf.Variable(x) for k, x in self.logits.items()}
    outputs = outputs_lib.Outputs(**self.logits)
    self.x = samples.context("opre", outputs, unroll)

  def _kl(self, other):
    return special.rel_entr(self.pi, other).sum(0)[self.acted].mean()

  def test_anchor(self):
    found = float(equilibrium.anchor(self.x))
    self.assertAlmostEqual(found, self._kl(self.past), places=5)

  def test_barrier_leaves_out_illegal_actions(self):
    self.assertFalse(self.legal[:, self.acted].all())
    costs = -np.ma.log(np.ma.array(self.pi, mask=~self.legal)).mean(0)
    found = float(equilibrium.barrier(self.x))
    self.assertAlmostEqual(found, costs[self.acted].mean(), places=5)

  def test_hindsight_moves_the_options_and_neither_p_nor_q(self):
    with tf.GradientTape() as tape:
      found = equilibrium.hindsight(self.x)
    self.assertAlmostEqual(float(found), self._kl(self.mu), places=5)
    gradients = tape.gradient(found, self.logits)
    self.assertEqual(
      [k for k in gradients if gradients[k] is not None], ["eta"]
    )
    self.assertTrue(np.isfinite(gradients["eta"]).all())


if __name__ == "__main__":
  absltest.main()
