"""What the adapters share: spaces, observations and pictures."""

from typing import Any

from dm_env import specs
from gymnasium import spaces
import numpy as np

from opre.core import errors
from opre.core import game as game_lib

# The key of a game's statistics in the info of an episode's last step.
STATISTICS = "episode_statistics"


def observation_space(spec: game_lib.GameSpec) -> spaces.Dict:
  """Returns a new space for one player's observation."""
  return spaces.Dict(
    {name: _space(leaf) for name, leaf in spec.observation.items()}
  )


def _space(spec: specs.Array) -> spaces.Box:
  dtype: Any = spec.dtype
  if dtype.kind == "b":
    return spaces.Box(0, 1, spec.shape, np.int8)
  if isinstance(spec, specs.BoundedArray):
    bounds = spec.minimum, spec.maximum
  elif dtype.kind == "f":
    bounds = -np.inf, np.inf
  else:
    bounds = np.iinfo(dtype).min, np.iinfo(dtype).max
  low, high = (np.full(spec.shape, bound, dtype) for bound in bounds)
  return spaces.Box(low, high, spec.shape, dtype)


def in_space(observation: game_lib.Observation) -> game_lib.Observation:
  """Turns booleans into int8, the type that Gymnasium takes for masks."""
  return {
    name: array.view(np.int8) if array.dtype == bool else array
    for name, array in observation.items()
  }


def row(observation: game_lib.Observation, *index: int) -> game_lib.Observation:
  """Returns one player's observation. Scalars stay arrays, of rank 0."""
  return {name: array[*index, ...] for name, array in observation.items()}


def named(spec: game_lib.GameSpec, statistics: np.ndarray) -> dict[str, float]:
  """Returns one player's statistics by name."""
  return dict(zip(spec.statistics, statistics.tolist(), strict=True))


def metadata(game: game_lib.Game, render_mode: str | None) -> dict[str, Any]:
  """Returns an environment's `metadata`, if it can render in that mode."""
  modes = ["rgb_array"] if getattr(game, "renders", False) else []
  if render_mode is not None and render_mode not in modes:
    raise errors.unknown(
      f"render_mode for {game.spec.name}", render_mode, modes
    )
  return {"name": game.spec.name, "render_modes": modes, "render_fps": 10}


def render(games: Any, g: int = 0) -> np.ndarray:
  """Returns the whole map of a built-in game, as uint8 [height, width, 3]."""
  if games is None:
    raise errors.UserError("Call `reset` before `render`.")
  return games.render(g)
