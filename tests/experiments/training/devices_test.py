"""What TensorFlow is told on a machine with GPUs, which are mocks here."""

import sys
import types
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

from opre.distributed import program
from opre.experiments.training import devices


class DevicesTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.tf = mock.MagicMock()
    self.enter_context(mock.patch.dict(sys.modules, tensorflow=self.tf))
    self.enter_context(mock.patch.object(devices, "threadpoolctl"))
    self.tf.config.list_physical_devices.return_value = ["a", "b"]
    self.tf.config.list_logical_devices = lambda kind: [
      types.SimpleNamespace(name=f"/device:{kind}:{n}")
      for n in range(len(self._visible()))
    ]

  def _visible(self):
    visible, _ = self.tf.config.set_visible_devices.call_args.args
    growth = self.tf.config.experimental.set_memory_growth.call_args_list
    self.assertEqual(growth, [mock.call(gpu, True) for gpu in visible])
    return visible

  @parameterized.parameters((0, ["a"]), (1, ["b"]), (2, ["a"]), (None, []))
  def test_a_process_sees_its_own_gpu_alone(self, gpu, visible):
    device = devices.claim(program.Placement(gpu=gpu))
    self.assertEqual(self._visible(), visible)
    self.assertEqual(device, "/device:GPU:0" if visible else "/device:CPU:0")

  def test_in_one_process_learners_take_the_gpus_in_turn(self):
    with devices.shared():
      self.tf.device.assert_called_once_with("/device:CPU:0")
      placed = [
        devices.claim(program.Placement(gpu=gpu, alone=False))[8:]
        for gpu in (0, 1, 2, None)
      ]
    self.assertEqual(placed, ["GPU:0", "GPU:1", "GPU:0", "CPU:0"])


if __name__ == "__main__":
  absltest.main()
