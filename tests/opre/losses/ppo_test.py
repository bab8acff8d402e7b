"""PPO's loss against the formulas, one row at a time."""

from absl.testing import absltest
import numpy as np
from scipy import special
import tensorflow as tf

from opre.losses import ppo


def _floats(*arrays):
  return [tf.constant(array, tf.float32) for array in arrays]


class PpoTest(absltest.TestCase):
  def test_returns_are_v_plus_the_generalised_advantage(self):
    rng = np.random.default_rng(0)
    rewards, values = rng.normal(size=(6, 1)), rng.normal(size=(7, 1))
    # Row 1 leads to an ending and row 4 to a cut-off. Rows 2 and 5 are last.
    discounts = 0.9 * np.array([[1], [0], [1], [1], [1], [1]])
    mask = np.array([[1], [1], [0], [1], [1], [0]])
    expected, advantage = np.zeros((6, 1)), 0
    for t in reversed(range(6)):
      delta = rewards[t] + discounts[t] * values[t + 1] - values[t]
      advantage = mask[t] * (delta + 0.8 * discounts[t] * advantage)
      expected[t] = values[t] + advantage
    found = ppo.lambda_returns(*_floats(rewards, discounts, values, mask), 0.8)
    np.testing.assert_allclose(found, expected, atol=1e-5)

  def test_terms(self):
    rng = np.random.default_rng(1)
    logits, action = rng.normal(size=(40, 3)), rng.integers(3, size=40)
    value, returns, advantages = rng.normal(size=(3, 40))
    old, mask = rng.uniform(0.1, 0.6, 40), np.arange(40) % 5 > 0
    kept = advantages[mask]
    rows = []
    for i in np.flatnonzero(mask):
      pi = special.softmax(logits[i])
      ratio = pi[action[i]] / old[i]
      gain = (advantages[i] - kept.mean()) / kept.std()
      ratio = min(ratio, 1.2) if gain > 0 else max(ratio, 0.8)
      error = (returns[i] - value[i]) ** 2 / 2
      rows.append([-ratio * gain, error, -pi @ np.log(pi)])
    targets = ppo.Targets(
      tf.constant(action), *_floats(np.log(old), returns, advantages, mask)
    )
    found = ppo.terms(*_floats(logits, value), targets, clip=0.2)
    np.testing.assert_allclose(
      [found[name] for name in ("policy", "value", "entropy")],
      np.mean(rows, axis=0),
      rtol=1e-4,
    )


if __name__ == "__main__":
  absltest.main()
