"""The count of FLOPs, against sums by hand and the real network's weights."""

import importlib.util
import unittest

from absl.testing import absltest
from absl.testing import parameterized

from opre import environments
from opre.agents import table
from opre.core import architecture
from opre.experiments.benchmarks import flops
from opre.experiments.benchmarks import launches
from opre.experiments.benchmarks import parts


def _architecture(changes):
  run = launches.run_of(changes)
  spec = environments.make(run.game).spec
  return architecture.Architecture(
    spec, run.network, table.get(run.agent).heads
  )


class FlopsTest(parameterized.TestCase):
  def test_the_baseline_by_hand(self):
    first = (16 * 10 + 3) * 64  # One-hot cells and the inventory.
    rest = 64 * 64 + (64 + 128) * 512 + 128 * 8
    self.assertEqual(
      flops.per_step(_architecture(parts.BASELINE)),
      {"acting": 2 * (first + rest), "learning": 4 * first + 6 * (rest + 128)},
    )

  def test_the_papers_network_by_hand(self):
    reading = 16 * 3 * 10 * 6 + 3 * 64  # The convolution and the inventory.
    mlp = 16 * 6 * 64 + 64 * 64
    policy = (64 + 128) * 512 + 16 * (128 * 128 + 128 * 8) + 128 * 16
    hindsight = mlp + 64 * 16 + 128 * 16  # With q and the critic.
    self.assertEqual(
      flops.per_step(_architecture(parts.PAPER)),
      {
        "acting": 2 * (reading + mlp + policy),
        "learning": 4 * 2 * reading + 6 * (mlp + policy + hindsight),
      },
    )

  @parameterized.parameters([parts.BASELINE], [parts.PAPER], [{}])
  @unittest.skipUnless(importlib.util.find_spec("sonnet"), "Needs Sonnet.")
  def test_every_weight_of_the_real_network_is_counted(self, changes):
    from opre.networks import network

    described = _architecture(changes)
    variables = network.build(network.Network(described))
    sizes = {
      name: variable.shape.num_elements()
      for name, variable in variables.items()
      if not name.endswith("/b")
    }
    # The torso and the hindsight MLP both run the one convolution.
    shared = sum(size for name, size in sizes.items() if "conv" in name)
    self.assertEqual(
      sum(layer.weights for layer in flops.layers(described)),
      sum(sizes.values()) + shared,
    )

  def test_heads_that_it_cannot_count_are_refused(self):
    with self.assertRaises(ValueError):
      flops.per_step(_architecture({"agent": "baseline_cc"}))


if __name__ == "__main__":
  absltest.main()
