"""Many copies of a user's environment, stepped one after another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
import weakref

from dm_env import specs
import numpy as np

from opre.core import errors
from opre.core import game
from opre.core import seeding
from opre.environments import checks
from opre.environments import turns
from opre.environments.external import layouts
from opre.environments.external import sources

_MAX_PLAYED_OUT = 1000


class Batch:
  """A `game.TurnBatch`. A player that has left keeps its last observation.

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
    self._turns = turns.Turns(shape)
    self._discount = np.zeros(shape, np.float32)
    self._statistics = np.zeros((*shape, len(spec.statistics)))
    self._observation = _blank(spec.observation, shape)
    self._concealed = _blank(spec.concealed or {}, shape)
    if game.ACTION_MASK in self._observation:
      self._observation[game.ACTION_MASK][:] = True
    if game.ROLE in self._observation:
      order = list(dict.fromkeys(spec.roles))
      self._observation[game.ROLE][:] = list(map(order.index, spec.roles))
    self._unseen = {name: x[0].copy() for name, x in self._observation.items()}

  def advance(
    self,
    actions: np.ndarray,
    restart: np.ndarray,
    paused: np.ndarray | None = None,
  ) -> game.BatchedTimeStep:
    """See `game.TurnBatch.advance`. Bad arguments leave each game as it was."""
    shape = self._discount.shape
    actions, restart = checks.step(self, actions, restart)
    with checks.naming(self.spec.name):
      mask = self._observation.get(game.ACTION_MASK)
      acting = self._turns.acting(actions, restart, paused, mask)
      self._play_out(restart)
      rows = self._layout.read(self._reports(actions, acting, restart))

    def spread(values: np.ndarray, dtype: type) -> np.ndarray:
      array: np.ndarray = np.zeros(shape, dtype)
      array.put(rows.slot, values)
      return array

    acts, last = spread(rows.acts, bool), spread(rows.last, bool)
    self._discount[slice(None) if paused is None else ~paused] = 0
    self._discount.put(rows.slot, rows.discount)
    self._statistics[np.divmod(rows.slot, shape[1])] += rows.statistics
    self._statistics[restart] = 0
    if self.spec.turn_based:  # Some players may not be reported on yet.
      for name, array in self._observation.items():
        array[restart] = self._unseen[name]
    return game.BatchedTimeStep(
      step_type=self._turns.update(restart, paused, acts, last),
      reward=spread(rows.reward, np.float32),
      discount=self._discount.copy(),
      observation=_update(self._observation, rows.observation),
      statistics=self._statistics.astype(np.float32),
      concealed=_update(self._concealed, rows.concealed) or None,
    )

  def close(self) -> None:
    """Closes the environments, as dropping the batch also does."""
    self._finalizer()

  def first_legal(self) -> np.ndarray:
    """Returns each player's lowest legal action, as [G, P]."""
    mask = self._observation.get(game.ACTION_MASK)
    if mask is None:
      return np.zeros(self._discount.shape, int)
    return mask.argmax(axis=-1)

  def _check_copies(self) -> None:
    objects = [id(env) for layers in self.layers for env in layers]
    if len(set(objects)) < len(objects):
      raise errors.UserError(
        "Two calls returned the same environment, or wrappers of the same one."
        " Many copies play at once, so build a new one in each call."
      )
    sizes = self.spec.num_players, self.spec.num_actions
    for source in self._sources:
      counts = [player.num_actions for player in source.players]
      if (found := (len(counts), max(counts))) != sizes:
        raise errors.UserError(
          f"One copy has (players, actions) of {sizes} and another {found}."
          " Build the same game in each call."
        )

  def _play_out(self, restart: np.ndarray) -> None:
    """Finishes, once for each game, an episode that only some players left.

    A single seat restarts when its player leaves, and so would never see that
    the game brings players back or pays them later.
    """
    playing = self._turns.playing
    partly = playing.any(axis=1) & ~playing.all(axis=1)
    for g in np.flatnonzero(restart & partly & ~self._was_played_out):
      self._was_played_out[g] = True
      players = np.flatnonzero(self._turns.step_type[g] <= game.MID)
      actions = self.first_legal()[g]
      for _ in range(_MAX_PLAYED_OUT):
        chosen = {p: int(actions[p]) for p in players.tolist()}
        rows = self._layout.read((0, x) for x in self._sources[g].step(chosen))
        if not len(players := rows.slot[rows.acts]):
          break
        if game.ACTION_MASK in rows.observation:
          slots, masks = rows.observation[game.ACTION_MASK]
          actions[slots] = masks.argmax(axis=-1)

  def _reports(
    self, actions: np.ndarray, acting: np.ndarray, restart: np.ndarray
  ) -> Iterator[tuple[int, sources.Report]]:
    """Steps or resets each game, and yields its reports with its index."""
    for g, source in enumerate(self._sources):
      if restart[g]:
        yield from ((g, each) for each in source.reset(self._next_seed(g)))
      elif players := acting[g].nonzero()[0].tolist():
        chosen = actions[g].tolist()
        for report in source.step({p: chosen[p] for p in players}):
          yield g, report

  def _next_seed(self, g: int) -> int:
    """Returns 31 bits, which every random number generator accepts."""
    self._episodes[g] += 1
    return seeding.derive(self._seed, g, self._episodes[g]) >> 32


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
  arrays: game.Observation, updates: layouts.Updates
) -> game.Observation:
  """Writes into `arrays`, and returns a copy for the caller to own."""
  for name, (slots, values) in updates.items():
    array = arrays[name]
    array[np.divmod(np.array(slots, int), array.shape[1])] = values
  return {name: array.copy() for name, array in arrays.items()}


def _close(opened: Sequence[sources.Source]) -> None:
  for source in opened:
    source.env.close()
