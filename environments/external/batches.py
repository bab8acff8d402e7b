"""Many copies of a user's environment, stepped one after another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
import weakref

from dm_env import specs
import numpy as np

from opre.core import errors
from opre.core import game
from opre.core import seeding
from opre.environments import checks
from opre.environments.external import layouts
from opre.environments.external import sources

_MAX_PLAYED_OUT = 1000


class Batch:
  """A `game.GameBatch`. A player that has left keeps its last observation.

  Attributes:
    layers: For each game, the user's environment and all that it wraps.
  """

  def __init__(
    self,
    spec: game.GameSpec,
    layout: layouts.Layout,
    build: Callable[[int], sources.Source],
    num_games: int,
    seed: int,
  ):
    """Calls `build` once for each game, with a seed of that game's own."""
    checks.count(num_games)
    self.spec = spec
    self.num_games = num_games
    self._layout = layout
    self._seed = seed
    self._episodes = [0] * num_games
    with checks.naming(spec.name):
      self._sources = [build(self._next_seed(g)) for g in range(num_games)]
      self._finalizer = weakref.finalize(self, _close, self._sources)
      self.layers = [sources.layers(source.env) for source in self._sources]
      self._check_copies()
    self._was_played_out = np.zeros(num_games, bool)

    shape = (num_games, spec.num_players)
    self._playing = np.zeros(shape, bool)
    self._statistics = np.zeros((*shape, len(spec.statistics)))
    self._observation = _blank(spec.observation, shape)
    self._concealed = _blank(spec.concealed or {}, shape)
    if game.ACTION_MASK in self._observation:
      self._observation[game.ACTION_MASK][:] = True

  def advance(
    self, actions: np.ndarray, restart: np.ndarray
  ) -> game.BatchedTimeStep:
    """See `game.GameBatch.advance`. Bad arguments leave each game as it was."""
    shape = self._playing.shape
    actions, restart = checks.step(self, actions, restart)
    with checks.naming(self.spec.name):
      acting = self._playing & ~restart[:, None]
      self._check_legal(actions, acting)
      self._play_out(restart)
      rows = self._layout.read(self._reports(actions, acting, restart))

    reported = acting | restart[:, None]
    step_type = np.full(shape, game.IDLE, np.int8)
    step_type[reported] = np.where(rows.last, game.LAST, game.MID)
    step_type[restart] = game.FIRST
    self._playing = step_type < game.LAST
    reward, discount = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    reward[reported], discount[reported] = rows.reward, rows.discount
    self._statistics[reported] += rows.statistics
    self._statistics[restart] = 0

    seen = np.zeros(shape, bool)
    seen[reported] = rows.seen
    return game.BatchedTimeStep(
      step_type=step_type,
      reward=reward,
      discount=discount,
      observation=_update(self._observation, seen, rows.observation),
      statistics=self._statistics.astype(np.float32),
      concealed=_update(self._concealed, seen, rows.concealed) or None,
    )

  def close(self) -> None:
    """Closes the environments, as dropping the batch also does."""
    self._finalizer()

  def first_legal(self) -> np.ndarray:
    """Returns each player's lowest legal action, as [G, P]."""
    return _first_legal(self._observation, self._playing.shape)

  def _check_copies(self) -> None:
    objects = [id(env) for layers in self.layers for env in layers]
    if len(set(objects)) < len(objects):
      raise errors.UserError(
        "Two calls returned the same environment, or wrappers of the same one."
        " Many copies play at once, so build a new one in each call."
      )
    sizes = self.spec.num_players, self.spec.num_actions
    for source in self._sources:
      if (found := (source.num_players, source.num_actions)) != sizes:
        raise errors.UserError(
          f"One copy has (players, actions) of {sizes} and another {found}."
          " Build the same game in each call."
        )

  def _play_out(self, restart: np.ndarray) -> None:
    """Finishes, once for each game, an episode that only some players left.

    A single seat restarts when its player leaves, and so would never see that
    the game brings players back or pays them later.
    """
    partly = self._playing.any(axis=1) & ~self._playing.all(axis=1)
    for g in np.flatnonzero(restart & partly & ~self._was_played_out):
      self._was_played_out[g] = True
      players = np.flatnonzero(self._playing[g])
      actions = self.first_legal()[g, players]
      for _ in range(_MAX_PLAYED_OUT):
        chosen = dict(zip(players.tolist(), actions.tolist(), strict=True))
        rows = self._layout.read(self._sources[g].step(chosen).values())
        if rows.last.all():
          break
        players = players[~rows.last]
        actions = _first_legal(rows.observation, (rows.seen.sum(),))
        actions = actions[~rows.last[rows.seen]]

  def _check_legal(self, actions: np.ndarray, acting: np.ndarray) -> None:
    if game.ACTION_MASK not in self._observation:
      return
    games, players = np.nonzero(acting)
    chosen = actions[acting]
    legal = self._observation[game.ACTION_MASK][games, players, chosen]
    if not legal.all():
      raise errors.UserError(
        f"Player {players[~legal][0]} chose action {chosen[~legal][0]}, which"
        f" is illegal. Policies must follow the {game.ACTION_MASK!r} entry."
      )

  def _reports(
    self, actions: np.ndarray, acting: np.ndarray, restart: np.ndarray
  ) -> Iterator[sources.Report]:
    """Steps or resets each game, and yields reports by game and player."""
    for g, source in enumerate(self._sources):
      if restart[g]:
        yield from source.reset(self._next_seed(g)).values()
      elif players := acting[g].nonzero()[0].tolist():
        chosen = actions[g].tolist()
        yield from source.step({p: chosen[p] for p in players}).values()

  def _next_seed(self, g: int) -> int:
    """Returns 31 bits, which every random number generator accepts."""
    self._episodes[g] += 1
    return seeding.derive(self._seed, g, self._episodes[g]) >> 32


def _first_legal(
  arrays: game.Observation, shape: tuple[int, ...]
) -> np.ndarray:
  mask = arrays.get(game.ACTION_MASK)
  return np.zeros(shape, int) if mask is None else mask.argmax(axis=-1)


def _blank(
  spec: Mapping[str, specs.Array], shape: tuple[int, ...]
) -> game.Observation:
  """Returns the arrays nearest to zero that are within `spec`."""
  arrays = {}
  for name, leaf in spec.items():
    array = arrays[name] = np.zeros((*shape, *leaf.shape), leaf.dtype)
    if isinstance(leaf, specs.BoundedArray):
      np.clip(array, leaf.minimum, leaf.maximum, out=array)
  return arrays


def _update(
  arrays: game.Observation, where: np.ndarray, rows: game.Observation
) -> game.Observation:
  """Writes `rows` into `arrays`, and returns a copy for the caller to own."""
  for name, array in arrays.items():
    array[where] = rows[name]
  return {name: array.copy() for name, array in arrays.items()}


def _close(opened: Sequence[sources.Source]) -> None:
  for source in opened:
    source.env.close()
