"""The update that a GPU runs, on a second logical CPU, beside the CPU's own."""

from concurrent import futures
import multiprocessing
import pathlib
import re
import tempfile
import threading

from absl.testing import absltest
import numpy as np
import tensorflow as tf
from tensorflow.tsl.profiler.protobuf import xplane_pb2

from opre.agents import learner as learner_lib
from opre.agents import queues
from tests.agents import tiny
from tests.opre.networks import samples

_DEVICES = "/device:CPU:0", "/device:CPU:1"
_OP = re.compile(r"[^ ]*[^:]:\w+|EagerLocalExecute: .*")


def _ops(work):
  """Returns the TensorFlow ops that the profiler sees `work` run."""
  with tempfile.TemporaryDirectory() as folder:
    with tf.profiler.experimental.Profile(folder):
      work()
    (path,) = pathlib.Path(folder).rglob("*.xplane.pb")
    space = xplane_pb2.XSpace.FromString(path.read_bytes())
  names = [
    plane.event_metadata[event.metadata_id].name
    for plane in space.planes
    for line in plane.lines
    for event in line.events
  ]
  return list(filter(_OP.fullmatch, names))


def _train_on_each_device():
  """It needs a process in which TensorFlow has not started."""
  (cpu,) = tf.config.list_physical_devices("CPU")
  halves = [tf.config.LogicalDeviceConfiguration()] * 2
  tf.config.set_logical_device_configuration(cpu, halves)
  found, start = [], None
  for device in _DEVICES:
    sizes = {"optimiser": "soap", "xla": device == _DEVICES[1]}
    run = tiny.run(agent="opre_mix_pg", learner=sizes)
    learner = learner_lib.Learner(samples.spec(), run, iter(()), device=device)
    start = start or learner.save()
    learner.restore(start)
    batches = [
      samples.unroll(learner.network.architecture, n) for n in range(3)
    ]
    figures = [learner.learn(batch) for batch in batches[:2]]
    ops = _ops(lambda: learner.learn(batches[2]))  # noqa: B023
    found.append((figures, learner.save(), ops))
  return start, *found


class AcceleratorTest(absltest.TestCase):
  def test_the_whole_update_is_compiled_and_matches_the_cpus(self):
    with futures.ProcessPoolExecutor(
      1, multiprocessing.get_context("spawn")
    ) as pool:
      start, host, other = pool.submit(_train_on_each_device).result()
    for ours, theirs in zip(host[0], other[0], strict=True):
      self.assertSameElements(ours, theirs)
      for name, value in ours.items():
        self.assertAlmostEqual(value, theirs[name], delta=1e-3, msg=name)
    self.assertSameElements(host[1], other[1])
    for name, array in host[1].items():
      np.testing.assert_allclose(
        other[1][name], array, 1e-3, 1e-4, err_msg=name
      )
    moved = host[1]["network/core/w_i"] - start["network/core/w_i"]
    self.assertGreater(np.abs(moved).max(), 0.01)
    self.assertGreater(len(host[2]), 500)  # So the profiler does see ops.
    self.assertBetween(len(other[2]), 1, 49)

  def test_the_next_batch_is_fetched_meanwhile_and_in_order(self):
    queue, fetched = queues.InMemory(), threading.Semaphore(0)
    take = queue.take
    queue.take = lambda: (take(), fetched.release())[0]
    for item in range(3):
      queue.offer([item])
    server = queues.Prefetching(queue)
    self.addCleanup(server.close)
    self.assertEqual(server.take(), [0])
    for _ in range(2):
      self.assertTrue(fetched.acquire(timeout=30))
    self.assertEqual([server.take(), server.ready()], [[1], True])
    self.assertEqual([server.take(), server.ready()], [[2], False])


if __name__ == "__main__":
  absltest.main()
