"""The best float32 matrix-product rate of NumPy, TensorFlow and our kernel."""

from collections.abc import Callable
import functools
import time

import numpy as np
import tensorflow as tf

from opre.experiments.benchmarks.workloads import progress as progress_lib
from opre.networks.cpu import matmul

_SIDES = (256, 512, 1024, 2048)


def _gflops(multiply: Callable[[], object], side: int, seconds: float) -> float:
  multiply()
  start, count = time.process_time(), 0
  while (spent := time.process_time() - start) < seconds:
    multiply()
    count += 1
  return count * 2 * side**3 / spent / 1e9


def main(progress: progress_lib.Progress, seconds: float) -> None:
  """Shares `seconds` evenly among the three and four square sizes."""
  rng = np.random.default_rng(0)
  rates = {}
  for side in _SIDES:
    a, b, out = rng.random((3, side, side), np.float32)
    for library, multiply in {
      "numpy": functools.partial(np.matmul, a, b, out=out),
      "tensorflow": functools.partial(tf.matmul, *map(tf.constant, (a, b))),
      "opre": functools.partial(matmul.add, a, matmul.pack(b), out),
    }.items():
      rate = _gflops(multiply, side, seconds / 3 / len(_SIDES))
      rates[f"gflops_{library}_{side}"] = rate
  progress.write(gflops=max(rates.values()), **rates)
