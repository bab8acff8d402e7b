"""Fits a node's libraries to the threads and the GPU that it was given."""

from collections.abc import Iterator, Sequence
import contextlib
import ctypes
import platform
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


def alone() -> None:
  """Configures a process that acts and learns by turns, on any GPU."""
  import tensorflow as tf

  _configure(cpu_count.available(), tf.config.list_physical_devices("GPU"))


def _configure(threads: int, gpus: Sequence[Any]) -> None:
  import tensorflow as tf

  threadpoolctl.threadpool_limits(1)
  _keep_freed_memory()
  tf.get_logger().setLevel("ERROR")  # Each inline learner traces anew.
  # An earlier inline run, or the caller, may have started TensorFlow already.
  with contextlib.suppress(RuntimeError):
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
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
