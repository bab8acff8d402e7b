"""What nodes ask of a cluster, and which addresses are refused."""

import os
import pathlib
import socket
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

from opre.core import errors
from opre.distributed import program
from opre.distributed import ray_cluster


def _requests(machines, learners=6, actors=4):
  roles = ["learner"] * learners + ["actor"] * actors
  nodes = (program.Node(str(n), role, print) for n, role in enumerate(roles))
  graph = program.Program(tuple(nodes), pathlib.Path())
  return ray_cluster.requests(graph, machines)


class RayClusterTest(parameterized.TestCase):
  @parameterized.parameters((8, 1), (6, 1), (4, 0.5), (2, 0.3333), (1, 0.1666))
  def test_six_learners_share_the_gpus(self, gpus, share):
    self.assertEqual(
      _requests([{"CPU": 64, "GPU": gpus}]),
      {"learner": {"num_cpus": 1, "num_gpus": share}, "actor": {"num_cpus": 1}},
    )

  def test_ten_nodes_fit_on_two_cpus(self):
    asked = _requests([{"CPU": 2}, {"memory": 1}])
    self.assertEqual(list(asked.values()), [{"num_cpus": 0.2}] * 2)

  def test_learners_fit_beside_the_gpu_however_large_the_rest(self):
    asked = _requests([{"CPU": 2, "GPU": 1}, {"CPU": 100}])
    self.assertLessEqual(6 * asked["learner"]["num_cpus"], 2)

  def test_marked_machines_take_their_role(self):
    asked = _requests([{"CPU": 64}, {"CPU": 2, "opre_actor": 1}])
    self.assertNotIn("resources", asked["learner"])
    self.assertIn("opre_actor", asked["actor"]["resources"])
    self.assertLessEqual(4 * asked["actor"]["num_cpus"], 2)

  @parameterized.parameters("head", "ray://head:10001", "head:port", "[::1")
  def test_an_address_of_the_wrong_form(self, address):
    self.enter_context(mock.patch.dict(os.environ, RAY_ADDRESS=address))
    connect = self.enter_context(mock.patch.object(socket, "create_connection"))
    with self.assertRaisesRegex(errors.UserError, "HOST:PORT"):
      ray_cluster.check()
    connect.assert_not_called()

  def test_an_address_where_nothing_answers(self):
    unused = self.enter_context(socket.socket())
    unused.bind(("127.0.0.1", 0))
    address = f"127.0.0.1:{unused.getsockname()[1]}"
    self.enter_context(mock.patch.dict(os.environ, RAY_ADDRESS=address))
    with self.assertRaisesRegex(errors.UserError, "No Ray cluster answers"):
      ray_cluster.check()

  def test_a_local_cluster_leaves_the_environment_as_it_was(self):
    self.enter_context(mock.patch.dict(os.environ, RAY_ADDRESS=""))
    before = dict(os.environ)
    with ray_cluster.prepared():
      home = pathlib.Path.home()
      self.assertEqual((home / "ray_bootstrap_config.yaml").read_text(), "{}")
    self.assertEqual(dict(os.environ), before)
    self.assertFalse(home.exists())


if __name__ == "__main__":
  absltest.main()
