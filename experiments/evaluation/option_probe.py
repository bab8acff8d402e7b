"""Plays the episodes of an option analysis.

A player has options if its state has a field `p` of shape [seats, K]. One of
the user's own is forced by the argument `option=K`, and may have a method `q`.
"""

import base64
from collections.abc import Callable, Mapping, Sequence
import dataclasses
import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from opre.agents import players
from opre.analysis import option_profiles
from opre.core import errors
from opre.core import game as game_lib
from opre.core import policy
from opre.core import seeding
from opre.core import world
from opre.environments import rendering
from opre.environments import scenes
from opre.environments.grid import grid_games
from opre.environments.grid import rules
from opre.io import progress_bar
from opre.play import episodes as episodes_lib
from opre.play import loop

MAX_OPTIONS = 64
MAX_GROUPS = 16
MAX_TRACED_STEPS = 10_000

Groups = Mapping[str, Sequence[policy.Player]]

_MOMENTS = 5


def grouped(opponents: Sequence[policy.Player]) -> Groups:
  """Groups pure opponents by resource. Any other is a group of its own."""
  groups: dict[str, list[policy.Player]] = {n: [] for n in rules.RESOURCES}
  for opponent in opponents:
    name = opponent.info.get("resource") or opponent.name
    groups.setdefault(name, []).append(opponent)
  groups = {name: group for name, group in groups.items() if group}
  if len(groups) > MAX_GROUPS:
    raise errors.UserError(
      f"These opponents make {len(groups)} groups, and the limit is"
      f" {MAX_GROUPS}. Name fewer."
    )
  return groups


def options(player: policy.Player) -> list[policy.Player]:
  """Returns `player` held to each option in turn; none for a flat policy."""
  if ",option=" in player.name:
    raise errors.UserError(
      f"{player.name}: leave `option` out, since analyse forces each in turn."
    )
  shape = np.shape(getattr(player.policy.initial_state(1), "p", ()))
  count = shape[1] if len(shape) == 2 and shape[1] > 1 else 0
  if count > MAX_OPTIONS:
    raise errors.UserError(
      f"{player.name} has {count} options, and the limit is {MAX_OPTIONS}."
      " Score single ones with `opre evaluate --player=PLAYER,option=K`."
    )
  return [players.forced(player, option) for option in range(count)]


class _Observer:
  """Acts as a player does, and keeps its latest p. It has the first seats."""

  def __init__(self, player: policy.Player):
    self._policy = player.policy
    self.initial_state = player.policy.initial_state
    self.player = dataclasses.replace(player, policy=self)
    self._p = np.asarray(self.initial_state(1).p, float)[:0]

  def step(
    self,
    observation: game_lib.Observation,
    first: np.ndarray,
    state: policy.State,
    rng: np.random.Generator,
  ) -> tuple[np.ndarray, policy.State]:
    actions, state = self._policy.step(observation, first, state, rng)
    self._p = np.asarray(state.p, float)
    return actions, state

  def p(self, row: loop.Step) -> np.ndarray:
    """Returns [seats that acted on `row`, K]."""
    p = self._p[row.step_type[: len(self._p)] <= game_lib.MID]
    if not np.allclose(p.sum(axis=1), 1, atol=1e-3) or (p < 0).any():
      raise errors.UserError(
        f"{self.player.name}: each row of the state's p must be probabilities"
        " that sum to 1."
      )
    return p


def profiles(
  game: game_lib.Game,
  player: policy.Player,
  forced: Sequence[policy.Player],
  groups: Groups,
  episodes: int,
  seed: int,
) -> list[option_profiles.Profile]:
  """Measures each of `forced`, and then `player`, against each group."""
  usage = {}

  def measure(option: int | None, group: str) -> option_profiles.Profile:
    acting = player if option is None else forced[option]
    watch = None
    if forced and option is None:
      observer, usage[group] = _Observer(player), np.zeros(len(forced))
      acting = observer.player

      def watch(_: loop.Loop, row: loop.Step) -> None:
        usage[group] += observer.p(row).sum(axis=0)

    results = episodes_lib.against(
      game, acting, groups[group], episodes, seeding.derive(seed, group), watch
    )
    samples = {"length": results.lengths, "return": results.returns}
    samples |= zip(game.spec.statistics, results.statistics.T, strict=True)
    measures = {k: option_profiles.estimate(v) for k, v in samples.items()}
    if option is not None:
      share = usage[group][option] / (usage[group].sum() or 1)
      measures[option_profiles.MEAN_P] = option_profiles.Estimate(mean=share)
    done(1)
    return option_profiles.Profile(
      option=option,
      opponents=group,
      episodes=len(results.returns),
      measures=measures,
    )

  with progress_bar.show("Profiles", (len(forced) + 1) * len(groups)) as done:
    unforced = [measure(None, group) for group in groups]
    each = [measure(k, group) for k in range(len(forced)) for group in groups]
  return each + unforced


class Recording(NamedTuple):
  """A trace, and a way to draw steps 0 to T if the game can be drawn."""

  trace: option_profiles.Trace
  picture: Callable[[int], np.ndarray] | None


def record(
  game: game_lib.Game,
  player: policy.Player,
  group: str,
  opponent: policy.Player,
  seed: int,
) -> Recording | None:
  """Follows p and q through one episode from seat 0, if it has a turn there."""
  observer = _Observer(player)
  seats = [0] + [1] * (game.spec.num_players - 1)
  p: list[np.ndarray] = []
  frames: list[game_lib.BatchedTimeStep] = []
  shown: list[scenes.Scene] = []

  def watch(playing: loop.Loop, row: loop.Step) -> None:
    if len(frames) <= MAX_TRACED_STEPS:
      p.extend(observer.p(row)[: MAX_TRACED_STEPS - len(p)])
      frames.append(row.frame)
      if isinstance(playing.games, grid_games.GridGames):
        shown.append(playing.games.scene())

  played = episodes_lib.play(
    game,
    [observer.player, opponent],
    np.array([seats]),
    seeding.derive(seed, "trace", group),
    watch,
  )
  if not p:
    return None
  names = [(player, opponent)[seat].name for seat in seats]
  returns = np.cumsum([frame.reward[0] for frame in frames], axis=0)

  def picture(step: int) -> np.ndarray:
    return rendering.render(shown[step], names, returns[step])

  turns = [each for each in frames if each.step_type[0, 0] <= game_lib.MID]
  q = _q(player, turns[: len(p)])
  events = _events(np.array(p), frames) if shown else {}
  trace = option_profiles.Trace(
    opponents=group,
    opponent=opponent.name,
    total_return=played.returns[0, 0],
    p=np.round(p, 6).tolist(),
    q=None if q is None else q.round(6).tolist(),
    moments=[_moment(shown[step], event) for step, event in events.items()],
  )
  return Recording(trace, picture if shown else None)


def _q(
  player: policy.Player, frames: Sequence[game_lib.BatchedTimeStep]
) -> np.ndarray | None:
  """Returns seat 0's q [T, K], computed after play as the learner would."""
  q = getattr(getattr(player.policy, "forward", player.policy), "q", None)
  frames = [world.as_seen_by(player, frame) for frame in frames]
  others = slice(1, None) if frames[0].concealed is None else slice(1)
  hidden = [frame.concealed or frame.observation for frame in frames]
  concealed = {
    name: np.concatenate([arrays[name][:, others] for arrays in hidden])
    for name in hidden[0]
  }
  if q is None or not any(array.size for array in concealed.values()):
    return None
  try:
    return np.asarray(q(concealed), float)
  except errors.UserError:  # It has options but no weights for q: `pure_mix`.
    return None


def _events(
  p: np.ndarray, frames: Sequence[game_lib.BatchedTimeStep]
) -> dict[int, str]:
  """Chooses the steps to show of a built-in game, and says why."""
  counts = np.array([frame.statistics[0, 0] for frame in frames])
  count = dict(zip(rules.STATISTICS, counts.T, strict=True))
  over = frames[-1].step_type[0, 0] == game_lib.LAST
  events = {0: "start", len(p): "end" if over else "recording stops"}
  change = np.abs(np.diff(p, axis=0, prepend=p[:1])).sum(axis=1)
  for event, signal in (
    ("p changes most", change),
    ("first sees an opponent", count["scouted"] > 0),
    ("first collects", count["most_collected"] > 0),
  ):
    if signal.any():
      step = int(signal.argmax())
      events[step] = f"{events[step]}; {event}" if step in events else event
  while len(events) < min(_MOMENTS, len(frames)):
    steps = np.sort(list(events))
    widest = np.diff(steps).argmax()
    events[int(steps[widest : widest + 2].mean())] = ""
  return dict(sorted(events.items()))


def _moment(scene: scenes.Scene, event: str) -> option_profiles.Moment:
  encoded = io.BytesIO()
  Image.fromarray(rendering.render_map(scene)).save(encoded, "PNG")
  return option_profiles.Moment(
    step=scene.steps,
    event=event,
    inventories=scene.inventory.tolist(),
    png=base64.b64encode(encoded.getvalue()),
  )
