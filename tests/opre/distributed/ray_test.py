"""`--launch=ray`, on clusters that connect to loopback only."""

import importlib.util
import ipaddress
import re
import signal
import subprocess

from absl.testing import absltest

from opre.distributed import ray_cluster
from opre.experiments.training import graph
from opre.runs import folder as folder_lib
from tests.launchers import launches
from tests.opre.distributed import two_machines

_HAS_RAY = importlib.util.find_spec("ray") and graph.has_reverb()
_RUN = ("population", *launches.ENDLESS, "--logdir=run")


@absltest.skipUnless(_HAS_RAY, "It needs Reverb and the `ray` extra.")
class RayTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.cwd = launches.temporary_folder(self)
    self.folder = folder_lib.Folder(self.cwd / "run")

  def test_two_machines_lose_one_and_then_the_run_goes_on_locally(self):
    env = ray_cluster.loopback_variables(launches.temporary_folder(self))
    env |= ray_cluster.PATIENT | {"RAY_AUTH_MODE": "token"}
    env["RAY_TMPDIR"] = env["HOME"]
    cluster = launches.Launch(
      self, [], self.cwd, two_machines.__name__, env, stdin=subprocess.PIPE
    )

    self.addCleanup(cluster.process.stdin.close)

    def machines():
      return re.findall(r"^(?:head \S+|node) (\w+)$", cluster.output, re.M)

    def machine_of(name):
      ancestors = {str(each.pid) for each in cluster.node(name).parents()}
      (raylet,) = ancestors.intersection(machines())
      return raylet

    cluster.wait_until(lambda: len(machines()) == 2, "two machines")
    env["RAY_ADDRESS"] = re.search(r"^head (\S+)", cluster.output, re.M)[1]
    launch = launches.Launch(self, [*_RUN, "--launch=ray"], self.cwd, env=env)
    launch.wait_for_progress(self.folder, 2)
    head, first = machines()
    self.assertEqual([machine_of(f"learner {n}") for n in (0, 1)], [head] * 2)
    self.assertEqual(machine_of("actor 0"), first)

    cluster.process.stdin.write(b"\n")
    cluster.process.stdin.flush()
    launch.wait_for_text("Restarting")
    launch.wait_until(lambda: cluster.node("actor 0"), "a new actor")
    for _ in range(4):  # More than the queues still held.
      launch.wait_for_progress(self.folder, 2)
    self.assertEqual(machine_of("actor 0"), machines()[2])

    launch.signal_group(signal.SIGTERM)
    self.assertEqual(launch.finish(), 143, launch.output)
    self.assertNotIn("Traceback", launch.output)
    names = ("learner 0", "learner 1", "actor 0")
    launches.wait_until(lambda: not any(map(cluster.node, names)), "the end")
    cluster.process.stdin.close()
    cluster.finish()

    saved = launches.saved_steps(self.folder, 2)
    self.assertEqual(self.folder.member(0).snapshot_steps()[-1], saved[0])
    steps = f"--num_steps={max(saved) + 1000}"
    launch = launches.Launch(self, [*_RUN, steps], self.cwd)
    self.assertEqual(launch.finish(), 0, launch.output)
    self.assertRegex(launch.output, f"Resuming from {min(saved):,} .*local")
    launches.check_metrics(self, self.folder)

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
