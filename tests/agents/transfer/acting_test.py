"""Both ways of acting give the plain network's outputs, with live weights."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.agents.transfer import acting
from opre.core import transfer_config
from opre.networks import pixels
from opre.networks.cpu import modules as cpu


class ActingTest(parameterized.TestCase):
  @parameterized.parameters(2, 40)
  def test_it_follows_the_weights(self, games):
    images = np.random.default_rng(0).integers(256, size=(games, 8, 8, 4))
    images = images.astype(np.uint8)
    network, plain = (
      pixels.ActorCritic(transfer_config.Network(), num_actions=3)
      for _ in range(2)
    )
    network(images)
    plain(images)
    cpu.accelerate(network)
    act = acting.compiled(network)
    _, before = act(images)
    for variable, copy in zip(network.variables, plain.variables, strict=True):
      copy.assign(variable.assign(1.1 * variable))
    found = act(images)
    self.assertGreater(np.abs(found[1] - before).max(), 0.01)
    for x, expected in zip(found, plain(images), strict=True):
      np.testing.assert_allclose(x, expected, rtol=1e-3, atol=1e-4)


if __name__ == "__main__":
  absltest.main()
