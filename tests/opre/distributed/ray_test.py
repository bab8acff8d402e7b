"""`--launch=ray`, on a cluster of its own that connects to loopback only."""

import importlib.util
import ipaddress
import signal

from absl.testing import absltest

from opre.experiments.training import graph
from opre.runs import folder as folder_lib
from tests.launchers import launches

_HAS_RAY = importlib.util.find_spec("ray") and graph.has_reverb()
_RUN = ("population", *launches.ENDLESS, "--logdir=run")


@absltest.skipUnless(_HAS_RAY, "It needs Reverb and the `ray` extra.")
class RayTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.cwd = launches.temporary_folder(self)
    self.folder = folder_lib.Folder(self.cwd / "run")

  def test_a_cluster_of_its_own_stays_on_loopback_and_saves_on_ctrl_c(self):
    arguments = [*_RUN, "--launch=ray", "--population_size=1"]
    launch = launches.Launch(self, arguments, self.cwd, env={"RAY_ADDRESS": ""})
    launch.wait_for_progress(self.folder, 1)
    peers = {
      ipaddress.ip_address(connection.raddr.ip.removeprefix("::ffff:"))
      for process in launch.processes()
      for connection in process.net_connections()
      if connection.raddr
    }
    self.assertEqual({peer.is_loopback for peer in peers}, {True})
    launch.signal_group(signal.SIGINT)
    self.assertEqual(launch.finish(), 130, launch.output)
    (saved,) = launches.saved_steps(self.folder, 1)
    self.assertEqual(self.folder.member(0).snapshot_steps(), [0, saved])
    self.assertNotIn("Traceback", launch.output)


if __name__ == "__main__":
  absltest.main()
