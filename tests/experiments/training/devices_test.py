"""What TensorFlow is told on a machine with GPUs, which are mocks here."""

import os
import pathlib
import sys
import tempfile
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

  def _describe(self, kind, **environment):
    """Describes a device, on a machine whose driver lists a card."""
    folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    (folder / "nvidia-smi").write_text("#!/bin/sh\necho Tesla T4\n")
    (folder / "nvidia-smi").chmod(0o755)
    spec = types.SimpleNamespace(device_type=kind, device_index=0)
    self.tf.DeviceSpec.from_string.return_value = spec
    with mock.patch.dict(os.environ, environment, True, PATH=str(folder)):
      return devices.describe(kind)

  def test_a_gpu_that_tensorflow_cannot_use_is_named_unless_it_is_hidden(self):
    name, note = self._describe("CPU")
    self.assertEqual(name, "CPU")
    self.assertIn("(Tesla T4) that TensorFlow cannot use", note)
    self.assertEqual(self._describe("CPU", CUDA_VISIBLE_DEVICES=""), ["CPU"])

  @parameterized.parameters(((7, 5), 1), ((9, 0), 2))
  def test_a_gpu_is_named_and_a_slow_start_foretold(self, capability, lines):
    gpu = types.SimpleNamespace(name="/physical_device:GPU:3")
    self.tf.config.get_visible_devices.return_value = [gpu]
    self.tf.config.experimental.get_device_details.return_value = {
      "device_name": "Card",
      "compute_capability": capability,
    }
    described = self._describe("GPU")
    self.assertEqual((described[0], len(described)), ("GPU 3 (Card)", lines))


if __name__ == "__main__":
  absltest.main()
