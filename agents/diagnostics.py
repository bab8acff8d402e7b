"""What a learner reports about a batch, beyond its loss."""

from collections.abc import Mapping
import re
from typing import Any

import numpy as np

from opre.core import game
from opre.core import stages
from opre.core import unroll as unroll_lib

_MEAN = re.compile(r"(option_\d+_|)episode_")


def count_behind(name: str) -> str | None:
  """Names the count of episodes that a figure is the mean of, if it is one."""
  return f"{match[1]}episodes" if (match := _MEAN.match(name)) else None


def episodes(
  unroll: unroll_lib.Unroll, spec: game.GameSpec, num_options: int = 1
) -> dict[str, float]:
  """Returns the number of episodes that ended in a batch, and their means.

  If the unroll tells the seats' options, there are also figures for each one. A
  seat's episodes count for the option that it last ended one with.
  """
  figures = _means(unroll.episodes, spec)
  if stages.OPTION in unroll.observation and num_options > 1:
    last = (unroll.step_type[:0:-1] == game.LAST).argmax(axis=0)
    option = unroll.observation[stages.OPTION][-2 - last, np.arange(len(last))]
    for k in range(num_options):
      means = _means(unroll.episodes[option == k], spec)
      figures |= {f"option_{k}_{name}": x for name, x in means.items()}
  return figures


def _means(rows: np.ndarray, spec: game.GameSpec) -> dict[str, float]:
  count, *sums = rows.sum(axis=0)
  names = (*unroll_lib.EPISODE_FIELDS[1:], *spec.statistics)
  means = {
    f"episode_{name}": float(total / count)
    for name, total in zip(names, sums, strict=True)
    if count
  }
  return {"episodes": int(count), **means}


def explained(
  beliefs: Mapping[str, Any], acted: np.ndarray
) -> dict[str, float]:
  """Returns the share of the concealed counts' variance that q and p explain.

  `p_explains_q` is the share of q's own variance that p explains.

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

  truth, q, p = map(centred, ("truth", "q", "p"))
  fits = {
    "explained_q": (q, truth),
    "explained_p": (p, truth),
    "p_explains_q": (p, q),
  }
  shares = {}
  for name, (x, y) in fits.items():
    if (variance := np.vdot(y, y)) < 1e-6:
      continue
    x = x[1:]  # The first follows from the others.
    covariance = x @ y.T
    slopes = np.linalg.solve(x @ x.T + 1e-9 * np.eye(len(x)), covariance)
    shares[name] = float(np.vdot(slopes, covariance) / variance)
  return shares
