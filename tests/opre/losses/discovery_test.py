"""Where the discovery stage points q, with evidence and without."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from opre.core import outputs
from opre.core import stages
from opre.losses import discovery
from tests.opre.networks import samples


class PointingTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("won", 1.0, 0.0, 1), ("lost", -1.0, 0.0, -1), ("no_news", 0.0, -9.0, 1)
  )
  def test_it_moves_only_the_option_that_played(self, outcome, logit, sign):
    unroll = samples.unroll(samples.architecture("opre", samples.spec()))
    shape = unroll.step_type.shape
    unroll.observation[stages.OPTION] = np.ones(shape, np.int32)
    unroll.observation[discovery.OUTCOME] = np.full(shape, outcome, np.float32)
    q = tf.Variable(np.full((3, *shape), logit, np.float32))
    with tf.GradientTape() as tape:
      found = outputs.Outputs(eta=None, p=None, q=q, c=None)
      loss = discovery.pointing(samples.context("opre", found, unroll))
    step = -tape.gradient(loss, q).numpy().sum((1, 2))
    np.testing.assert_array_equal(np.sign(step), [0, sign, 0])


if __name__ == "__main__":
  absltest.main()
