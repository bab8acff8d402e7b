"""Scores a player against opponents."""

from collections.abc import Sequence
import math
from typing import Any

import numpy as np

from opre import environments
from opre.analysis import intervals
from opre.core import game as game_lib
from opre.core import labels
from opre.core import policy
from opre.core import seeding
from opre.core import settings
from opre.play import episodes as episodes_lib

_FORMAT_VERSION = 1


def score(
  game: game_lib.Game,
  players: Sequence[policy.Player],
  opponents: Sequence[policy.Player],
  episodes: int,
  seed: int,
) -> dict[str, Any]:
  """Plays the episodes, and returns the figures as JSON values.

  An episode is a win if the player's return is positive, a loss if it is
  negative, and otherwise a draw. Rates are over all episodes. Several
  `players`, such as the members of a run, share the episodes evenly.
  """
  spec = game.spec
  each = [
    episodes_lib.against(
      game,
      player,
      opponents,
      math.ceil(episodes / len(players)),
      seeding.derive(seed, index),
    )
    for index, player in enumerate(players)
  ]
  results = episodes_lib.Results(*map(np.concatenate, zip(*each, strict=True)))

  def figures(indices: Sequence[int]) -> dict[str, Any]:
    rows = np.isin(results.opponent, indices)
    return _figures(episodes_lib.Results(*(c[rows] for c in results)), spec)

  def in_role(role: str) -> dict[str, Any]:
    rows = np.array(spec.roles)[results.seat] == role
    return _figures(episodes_lib.Results(*(c[rows] for c in results)), spec)

  by_role = {role: in_role(role) for role in dict.fromkeys(spec.roles)}
  resources: dict[str, list[int]] = {}
  for index, opponent in enumerate(opponents):
    if resource := opponent.info.get("resource"):
      resources.setdefault(resource, []).append(index)
  return {
    "format_version": _FORMAT_VERSION,
    "player": ", ".join(player.name for player in players),
    "game": spec.name,
    "rules": dict(spec.rules),
    "rules_version": spec.rules_version,
    "opponents_version": {
      opponent.info["population"]: opponent.info["version"]
      for opponent in opponents
      if "version" in opponent.info
    },
    "label": settings.to_json(labels.make(spec, players, opponents)),
    "seed": seed,
    **figures(range(len(opponents))),
    "by_opponent": {o.name: figures([i]) for i, o in enumerate(opponents)},
    "by_player": {
      player.name: _figures(some, spec)
      for player, some in zip(players, each, strict=True)
    },
    "by_resource": {name: figures(some) for name, some in resources.items()},
    **({"by_role": by_role} if by_role else {}),
  }


def return_style(game: str) -> str:
  """Returns a format for returns. Other games' are often smaller than ours."""
  return "+.1f" if game in environments.NAMES else "+.2f"


def _figures(
  results: episodes_lib.Results, spec: game_lib.GameSpec
) -> dict[str, Any]:
  returns = results.returns
  figures: dict[str, Any] = {
    "episodes": len(returns),
    "mean_return": float(returns.mean()),
    "return_ci95": intervals.student(returns),
  }
  outcomes = np.sign(returns.round(4))  # Rewards that cancel leave rounding.
  for name, sign in (("win", 1), ("draw", 0), ("loss", -1)):
    count = np.count_nonzero(outcomes == sign)
    figures[f"{name}_rate"] = count / len(returns)
    figures[f"{name}_rate_ci95"] = intervals.wilson(count, len(returns))
  statistics = dict(
    zip(spec.statistics, results.statistics.T.astype(float), strict=True)
  )
  if "victories" in statistics:
    figures["victories"] = float(statistics["victories"].mean())
    figures["victories_ci95"] = intervals.student(statistics["victories"])
  figures["mean_length"] = float(results.lengths.mean())
  figures["statistics"] = {k: float(v.mean()) for k, v in statistics.items()}
  return figures
