"""Runs a network on one step of a batch of games, by the faster path."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opre.agents import graphs

_FEW = 16  # Games. Up to so many, the cost of each operation's call dominates.


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
  """Wraps a function of pixels and other arrays."""
  few, many = (graphs.FastFunction(function, xla) for xla in (True, False))

  def call(pixels: np.ndarray, *others: np.ndarray) -> Any:
    return (few if len(pixels) <= _FEW else many)(pixels, *others)

  return call
