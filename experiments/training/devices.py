"""Fits a node's libraries to the threads and the GPU that it was given."""

from collections.abc import Iterator, Sequence
import contextlib
import ctypes
import os
import platform
import shutil
import subprocess
from typing import Any

import threadpoolctl

from opre.core import cpu_count
from opre.distributed import program

_CPU = "/device:CPU:0"
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def claim(placement: program.Placement) -> str:
  """Configures a node's process, and returns the device for its variables."""
  import tensorflow as tf

  if placement.alone:
    chosen = []
    if placement.gpu is not None:
      gpus = tf.config.list_physical_devices("GPU")
      chosen = [gpus[placement.gpu % len(gpus)]] if gpus else []
    _configure(placement.threads, chosen)
  if placement.gpu is None:
    return _CPU
  listed = tf.config.list_logical_devices
  devices = listed("GPU") or listed("CPU")
  return devices[placement.gpu % len(devices)].name


@contextlib.contextmanager
def shared() -> Iterator[None]:
  """Configures one process for every node. Only learners leave the CPU."""
  import tensorflow as tf

  with threadpoolctl.threadpool_limits(1):  # The caller gets its own back.
    _configure(1, tf.config.list_physical_devices("GPU"))
    with tf.device(_CPU):
      yield


def alone() -> str:
  """Configures a process that acts and learns by turns. Returns its device."""
  import tensorflow as tf

  _configure(cpu_count.available(), tf.config.list_physical_devices("GPU"))
  gpus = tf.config.list_logical_devices("GPU")
  return gpus[0].name if gpus else _CPU


def describe(device: str) -> list[str]:
  """Returns a device's name for users, and then what they must know of it."""
  import tensorflow as tf

  spec = tf.DeviceSpec.from_string(device)
  if spec.device_type != "GPU":
    unused = [
      f"This machine has a GPU ({name}) that TensorFlow cannot use, so it "
      "learns on the CPU. Install opre's `gpu` extra, which is for Linux, and "
      "a driver for CUDA 12. An empty CUDA_VISIBLE_DEVICES chooses the CPU."
      for name in _nvidia_gpus()[:1]
    ]
    return [f"CPU {spec.device_index}" if spec.device_index else "CPU", *unused]
  gpu = tf.config.get_visible_devices("GPU")[spec.device_index]
  details = tf.config.experimental.get_device_details(gpu)
  name = details.get("device_name", "unnamed")
  lines = [f"GPU {gpu.name.rpartition(':')[2]} ({name})"]
  if details.get("compute_capability", ()) >= (9, 0):
    lines.append(
      f"TensorFlow 2.15 has no ready kernels for the {name}. The first run "
      "compiles them, which can take half an hour, or fail on a newer card."
    )
  return lines


def _nvidia_gpus() -> list[str]:
  """Returns the driver's GPUs, unless the user has hidden them all."""
  is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
  if is_hidden or not (tool := shutil.which("nvidia-smi")):
    return []
  command = [tool, "--query-gpu=name", "--format=csv,noheader"]
  try:
    return subprocess.check_output(command, text=True, timeout=20).splitlines()
  except (OSError, subprocess.SubprocessError):
    return []


def _configure(threads: int, gpus: Sequence[Any]) -> None:
  import tensorflow as tf

  threadpoolctl.threadpool_limits(1)
  _keep_freed_memory()
  tf.get_logger().setLevel("ERROR")  # Each inline learner traces anew.
  os.environ.setdefault("CUDA_CACHE_MAXSIZE", str(4 << 30))  # For all kernels.
  # TF32 keeps 10 bits of each factor, so a GPU would not match a CPU.
  tf.config.experimental.enable_tensor_float_32_execution(False)
  # An earlier inline run, or the caller, may have started TensorFlow already.
  with contextlib.suppress(RuntimeError):
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    tf.config.set_visible_devices(gpus, "GPU")
    for gpu in gpus:
      tf.config.experimental.set_memory_growth(gpu, True)


def _keep_freed_memory() -> None:
  """Stops glibc from returning an update's arrays, to fault them in again."""
  if platform.libc_ver()[0] == "glibc":
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # The most that it allows.
    mallopt(_M_TRIM_THRESHOLD, 256 << 20)
    mallopt(_M_TOP_PAD, 64 << 20)
