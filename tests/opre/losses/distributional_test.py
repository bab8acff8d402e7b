"""Rainbow's loss against the categorical algorithm, one atom at a time."""

import math

from absl.testing import absltest
import numpy as np
from scipy import special
import tensorflow as tf

from opre.losses import distributional


class DistributionalTest(absltest.TestCase):
  def test_cross_entropy(self):
    rng = np.random.default_rng(0)
    support = np.linspace(-4, 4, 5)
    logits, online, target = rng.normal(size=(3, 30, 4, 5))
    action, reward = rng.integers(4, size=30), 3 * rng.normal(size=30)
    discount = rng.choice([0, 0.9], size=30)
    reward[0], discount[0] = 2, 0  # Exactly on an atom.
    expected = []
    for i in range(30):
      best = np.argmax(special.softmax(online[i], axis=1) @ support)
      wanted = np.zeros(6)
      for atom, mass in zip(
        support, special.softmax(target[i, best]), strict=True
      ):
        place = (np.clip(reward[i] + discount[i] * atom, -4, 4) + 4) / 2
        below = math.floor(place)
        wanted[below] += mass * (below + 1 - place)
        wanted[below + 1] += mass * (place - below)
      expected.append(-wanted[:5] @ special.log_softmax(logits[i, action[i]]))
    first, *rest = (
      tf.constant(x, tf.float32)
      for x in (logits, reward, discount, online, target, support)
    )
    found = distributional.cross_entropy(first, tf.constant(action), *rest)
    np.testing.assert_allclose(found, expected, rtol=1e-4)


if __name__ == "__main__":
  absltest.main()
