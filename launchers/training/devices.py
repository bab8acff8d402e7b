"""Fits a node's libraries to the threads and the GPU that it was given."""

import contextlib

import threadpoolctl

from opre.launchers.backends import program


def claim(placement: program.Placement) -> str:
  """Configures this process, and returns the device for its variables."""
  import tensorflow as tf

  threadpoolctl.threadpool_limits(1)
  gpus = tf.config.list_physical_devices("GPU")
  chosen = []
  if gpus and placement.gpu is not None:
    chosen = [gpus[placement.gpu % len(gpus)]]
  # Inline, the first node has configured TensorFlow for all of them.
  with contextlib.suppress(RuntimeError):
    tf.config.threading.set_intra_op_parallelism_threads(placement.threads)
    tf.config.threading.set_inter_op_parallelism_threads(-1)  # In the caller.
    tf.config.set_visible_devices(chosen, "GPU")
    for gpu in chosen:
      tf.config.experimental.set_memory_growth(gpu, True)
  return "/GPU:0" if chosen else "/CPU:0"
