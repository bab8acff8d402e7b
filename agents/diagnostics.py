"""What a learner reports about a batch, beyond its loss."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from opre.core import game
from opre.core import unroll as unroll_lib

EPISODE_PREFIX = "episode_"


def episodes(
  unroll: unroll_lib.Unroll, spec: game.GameSpec
) -> dict[str, float]:
  """Returns the number of episodes that ended in a batch, and their means."""
  count, *sums = unroll.episodes.sum(axis=0)
  names = (*unroll_lib.EPISODE_FIELDS[1:], *spec.statistics)
  means = {
    EPISODE_PREFIX + name: float(total / count)
    for name, total in zip(names, sums, strict=True)
    if count
  }
  return {"episodes": int(count), **means}


def explained(
  beliefs: Mapping[str, Any], acted: np.ndarray
) -> dict[str, float]:
  """Returns the share of the concealed counts' variance that q and p explain.

  Args:
    beliefs: `q` and `p` [K, T + 1, B] and `truth` [F, T + 1, B], or nothing.
    acted: bool [T, B], the rows to fit a straight line to.
  """
  if not beliefs or acted.sum() < 2:
    return {}

  def centred(name: str) -> np.ndarray:
    array = np.asarray(beliefs[name])[:, :-1].reshape(-1, acted.size)
    rows = array.compress(acted.ravel(), axis=1).astype(np.float64)
    return rows - rows.mean(axis=1, keepdims=True)

  truth = centred("truth")
  variance = np.vdot(truth, truth)
  if variance < 1e-6:
    return {}
  shares = {}
  for name in ("q", "p"):
    x = centred(name)[1:]  # The first follows from the others.
    covariance = x @ truth.T
    slopes = np.linalg.solve(x @ x.T + 1e-9 * np.eye(len(x)), covariance)
    shares[f"explained_{name}"] = float(np.vdot(slopes, covariance) / variance)
  return shares
