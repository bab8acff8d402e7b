"""The manual's cluster, on two machines with a slow link that breaks."""

import importlib.util
import json
import re
import signal
import subprocess
import sys
import time
import uuid

from absl.testing import absltest

from opre.distributed import ray_cluster
from opre.experiments.training import graph
from opre.runs import folder as folder_lib
from tests import manual
from tests.launchers import launches
from tests.opre.distributed import network as network_lib

_HAS_RAY = importlib.util.find_spec("ray") and graph.has_reverb()
_RUN = ("population", *launches.ENDLESS, "--logdir=run", "--population_size=1")
_HEAD = network_lib.ADDRESSES["head"]
# The manual's lines call `ray`, which here is the command after the script.
_SHELL = 'program=("$@"); ray() { exec "${program[@]}" "$@"; }\n'


def _lines(word):
  (block,) = [b for b in manual.blocks("docs/scaling.md", "sh") if word in b]
  return block


@absltest.skipUnless(_HAS_RAY, "It needs Reverb and the `ray` extra.")
class ClusterTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    if reason := network_lib.obstacle():
      self.skipTest(reason)
    self.cwd = launches.temporary_folder(self)
    self.folder = folder_lib.Folder(self.cwd / "run")
    self.network = network_lib.Network(self)
    (self.cwd / ".ray").mkdir()
    (self.cwd / ".ray/auth_token").write_text(uuid.uuid4().hex)
    self.env = dict.fromkeys(["HOME", "TMPDIR", "RAY_TMPDIR"], str(self.cwd))

  def _start(self, machine, word):
    script = _SHELL + _lines("export RAY_") + _lines(word)
    addresses = {"HEAD": _HEAD, "HERE": network_lib.ADDRESSES[machine]}
    started = launches.Launch(
      self,
      [],
      self.cwd,
      "tests.opre.distributed.small_ray",
      self.env | addresses | ray_cluster.PATIENT,
      [*self.network.on(machine), "bash", "-ec", script, "bash"],
    )
    started.wait_for_text("Ray runtime started")
    return started

  def _check_strangers_get_nothing(self, learner):
    (gate,) = learner.children()
    listening = subprocess.check_output(
      [*self.network.on("head"), "ss", "-Hltnp"], text=True
    )
    ports = [
      port
      for process in (learner, gate)
      for port in re.findall(rf":(\d+) .*pid={process.pid},", listening)
    ]
    stranger = [sys.executable, "-m", "tests.opre.distributed.stranger"]
    answers = subprocess.check_output(
      [*self.network.on("worker"), *stranger, _HEAD, *ports],
      cwd=launches.ROOT,
      timeout=launches.TIMEOUT,
    )
    self.assertEqual(
      json.loads(answers), ["closed", "dropped", "UNAUTHENTICATED"]
    )

  def _wait_for_new_experience(self, launch):
    steps = launches.saved_steps(self.folder, 1)[0] + 5000  # More than queues.
    launch.wait_until(
      lambda: launches.saved_steps(self.folder, 1)[0] > steps, "new experience"
    )

  def test_a_run_is_closed_to_strangers_and_outlasts_a_broken_link(self):
    network = self.network
    head = self._start("head", "ray start --head")
    worker = self._start("worker", "ray start --address")
    env = {"RAY_ADDRESS": f"{_HEAD}:6379", "OPRE_PATIENCE_SECONDS": "8"}
    launch = launches.Launch(
      self,
      [*_RUN, "--launch=ray"],
      self.cwd,
      env=self.env | env,
      prefix=network.on("head"),
    )
    launch.wait_for_progress(self.folder, 1)
    learner, first = head.node("learner 0"), worker.node("actor 0")
    self.assertEqual(network.machine_of(learner), "head")
    self.assertEqual(network.machine_of(first), "worker")
    self._check_strangers_get_nothing(learner)

    network.cut()  # A short break costs only time.
    time.sleep(1)
    network.mend()
    self._wait_for_new_experience(launch)
    self.assertEqual(worker.node("actor 0"), first)

    network.cut()  # After a long one, the actor is replaced.
    launch.wait_for_text("actor 0 failed: its machine has not answered")
    network.mend()
    launch.wait_until(
      lambda: worker.node("actor 0") not in (None, first), "a new actor"
    )
    self._wait_for_new_experience(launch)

    worker.node("actor 0").parent().parent().kill()  # Ray's worker.
    launch.wait_for_text("actor 0 failed: its Ray worker or machine is gone")
    launch.signal_group(signal.SIGTERM)
    self.assertEqual(launch.finish(), 143, launch.output)
    self.assertNotIn("Traceback", launch.output)
    launches.wait_until(
      lambda: not (head.node("learner 0") or worker.node("actor 0")), "the end"
    )
    self.assertNotIn("PRIVATE KEY", launch.output)
    for path in filter(lambda path: path.is_file(), self.cwd.rglob("*")):
      self.assertNotIn(b"PRIVATE KEY", path.read_bytes(), path)
    for machine in network_lib.ADDRESSES:
      self.assertEqual(network.attempts_to_leave(machine), 0, machine)

    (saved,) = launches.saved_steps(self.folder, 1)
    self.assertEqual(self.folder.member(0).snapshot_steps()[-1], saved)
    flags = [f"--num_steps={saved + 1000}", "--launch=inline"]
    launch = launches.Launch(self, [*_RUN, *flags], self.cwd)
    self.assertEqual(launch.finish(), 0, launch.output)
    self.assertIn(f"Resuming from {saved:,} ", launch.output)
    launches.check_metrics(self, self.folder)


if __name__ == "__main__":
  absltest.main()
