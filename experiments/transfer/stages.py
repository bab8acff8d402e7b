"""Each stage returns its result, and does only the work that is not on disk."""

from collections.abc import Callable, Mapping, Sequence
import dataclasses
import functools
import gc
import itertools
import pathlib
import statistics
from typing import TypeVar

import numpy as np

from opre.agents.transfer import blind
from opre.agents.transfer import loop
from opre.core import narration
from opre.core import seeding
from opre.core import transfer
from opre.environments import gifs
from opre.experiments.transfer import levels as levels_lib
from opre.experiments.transfer import methods
from opre.experiments.transfer import sessions as sessions_lib
from opre.io import progress_bar
from opre.runs import files
from opre.runs import transfer_folder

_FRAME_STRIDE = 4  # Steps between the observations that the router learns from.
_GIF_FRAMES, _GIF_SPEED = 400, 15

_T = TypeVar("_T")


class Stages:
  """The five stages. A later one first does the earlier ones that it needs."""

  def __init__(self, sessions: sessions_lib.Sessions, split: transfer.Split):
    self._sessions, self._split = sessions, split
    self._run, self._folder = sessions.run, sessions.folder
    self._ledger = sessions.ledger
    self._spec = levels_lib.game(self._run, split.train).spec
    self._agents: dict[str, loop.Agent] = {}
    self._selected: dict[str, pathlib.Path] = {}

  def joint(self, learner: str) -> dict[int, pathlib.Path]:
    """Stage 1: returns the checkpoints of one agent for all training levels."""
    phase = self._run.joint
    if learner == "rainbow":
      phase = dataclasses.replace(phase, steps=self._run.rainbow.joint_steps)
    return self._sessions.train(
      f"joint/{learner}",
      functools.partial(self._agent, learner),
      self._split.train,
      phase,
      snapshots=self._run.checkpoints,
    )

  def select(self, learner: str) -> pathlib.Path:
    """Stage 2: returns the checkpoint that learns validation levels best."""
    if learner in self._selected:
      return self._selected[learner]
    checkpoints, levels = self.joint(learner), self._split.validation

    def score(start: pathlib.Path, level: str) -> transfer_folder.Score:
      agent, steps = self._agent(learner), self._run.select_steps
      return self._sessions.fine_tune(agent, level, steps, start)

    means = {}
    for steps, start in checkpoints.items():
      means[steps] = self._scores(
        f"select/{learner}/{steps}",
        {
          level: self._folder.selection(learner, steps, level)
          for level in levels
        },
        functools.partial(score, start),
        dict.fromkeys(levels, [start]),
      )
    best = max(means, key=means.__getitem__)
    narration.say(f"Selected {learner}'s checkpoint at {best:,} steps.")
    if learner == "opre":
      self._options(checkpoints[best])
    return self._selected.setdefault(learner, checkpoints[best])

  def _options(self, start: pathlib.Path) -> None:
    if self._ledger.stands(self._folder.options, [start]):
      return
    from opre.agents.transfer import zoned_opre
    from opre.experiments.transfer import routing

    agent, weights = self._agent("opre"), transfer_folder.load_weights(start)
    assert isinstance(agent, zoned_opre.ZonedOpre)
    found = routing.measure(agent, weights, self._sessions, self._split)
    transfer_folder.write(self._folder.options, found)

  def experts(self) -> dict[str, pathlib.Path]:
    """Stage 3: returns the joint agent fine-tuned on each zone."""
    phase = dataclasses.replace(self._run.tuning, steps=self._run.expert_steps)
    start, found = self.select("ppo"), {}
    agent = functools.partial(self._agent, "ppo")
    with progress_bar.show("experts", len(self._split.zones)) as done:
      for zone in self._split.zones:
        levels = [n for n in self._split.train if transfer.zone(n) == zone]
        (found[zone],) = self._sessions.train(
          f"experts/{zone}", agent, levels, phase, start, quiet=True
        ).values()
        done(1)
    return found

  def router(self) -> transfer_folder.Votes:
    """Stage 4: returns a classifier's votes on levels that it never saw."""
    start, folder = self.select("ppo"), self._folder
    is_trained = self._ledger.stands(folder.router, [start])
    if is_trained and self._ledger.stands(folder.votes, [start, folder.router]):
      return _read(folder.votes, transfer_folder.Votes)
    from opre.agents.transfer import router as router_lib

    split, settings = self._split, self._run.router
    joint = transfer_folder.load_weights(start)

    def watch(level: str, count: int, stride: int = 1) -> np.ndarray:
      seed = seeding.derive(self._run.seed, "watch", level)
      self._agent("ppo").begin(self._run.tuning, seed, joint)
      return self._sessions.observations(
        self._agent("ppo"), level, count, stride
      )

    router = router_lib.Router(self._spec, self._run, len(split.zones))
    if is_trained:
      router.load(transfer_folder.load_weights(self._folder.router))
    else:
      seen = [watch(n, settings.frames, _FRAME_STRIDE) for n in split.train]
      zones = [split.zones.index(transfer.zone(n)) for n in split.train]
      with progress_bar.show("router", settings.epochs) as done:
        labels = np.repeat(zones, settings.frames)
        router.fit(np.concatenate(seen), labels, lambda: done(1))
      transfer_folder.save_weights(self._folder.router, router.weights())
    self._ledger.begin(folder.votes, [start, folder.router])
    levels = dict.fromkeys(split.validation + split.test + split.unseen)
    votes = transfer_folder.Votes(
      zones=tuple(split.zones),
      levels={
        level: tuple(router.votes(watch(level, settings.votes)).tolist())
        for level in levels
      },
    )
    transfer_folder.write(self._folder.votes, votes)
    return votes

  def test(self, name: str) -> None:
    """Stage 5: fine-tunes one method on each test level, within the budget."""
    method = methods.METHODS[name]
    levels = self._split.test + self._split.unseen
    starts = self._starts(method, levels)
    steps = self._run.tuning.steps
    choosers: list[pathlib.Path] = []  # What decided on the starts.
    if method.start != "scratch":
      choosers += self.joint(methods.FAMILIES[method.learner]).values()
    if method.start in ("expert", "wrong_expert"):
      steps -= self._run.router.votes
      choosers.append(self._folder.votes)
    sources = {
      n: [start, *choosers] if start else [] for n, start in starts.items()
    }

    def score(level: str) -> transfer_folder.Score:
      agent = self._agent(method.learner)
      result = self._sessions.fine_tune(agent, level, steps, starts[level])
      if level == levels[0]:
        pictures = self._sessions.pictures(agent, level)
        frames = list(itertools.islice(pictures, _GIF_FRAMES))
        label = (
          f"{name} on {level} of {self._run.levels}, after {steps:,} steps"
        )
        gif = gifs.encode(frames, _GIF_SPEED, any_colours=True, label=label)
        files.write(self._folder.gif(name), gif)
      return result

    paths = {level: self._folder.test(name, level) for level in levels}
    self._scores(f"test/{name}", paths, score, sources)

  def _starts(
    self, method: methods.Method, levels: Sequence[str]
  ) -> dict[str, pathlib.Path | None]:
    if method.start == "scratch":
      return dict.fromkeys(levels)
    joint = self.select(methods.FAMILIES[method.learner])
    if method.start == "joint":
      return dict.fromkeys(levels, joint)
    if method.start == "longer":
      steps = self._run.expert_steps * len(self._split.zones)
      (longer,) = self._sessions.train(
        "longer",
        functools.partial(self._agent, "ppo"),
        self._split.train,
        dataclasses.replace(self._run.joint, steps=steps),
        joint,
      ).values()
      return dict.fromkeys(levels, longer)
    experts, votes = self.experts(), self.router()
    zones = {level: votes.winner(level) for level in levels}
    if method.start == "wrong_expert":
      zones = {n: self._wrong_zone(n, zone) for n, zone in zones.items()}
    return {level: experts[zone] for level, zone in zones.items()}

  def _wrong_zone(self, level: str, routed: str) -> str:
    """Draws a zone that is neither the level's nor the router's, if any is."""
    right = (routed, transfer.zone(level))
    others = [zone for zone in self._split.zones if zone not in right]
    others = others or [routed]
    return others[seeding.derive(self._run.seed, "wrong", level) % len(others)]

  def _scores(
    self,
    label: str,
    paths: dict[str, pathlib.Path],
    measure: Callable[[str], transfer_folder.Score],
    sources: Mapping[str, Sequence[pathlib.Path]],
  ) -> float:
    """Measures the levels that need it, and returns the mean of all."""
    scores = []
    with progress_bar.show(label, len(paths)) as done:
      for level, path in paths.items():
        if not self._ledger.stands(path, sources[level]):
          transfer_folder.write(path, measure(level))
        scores.append(_read(path, transfer_folder.Score).score)
        done(1)
    return statistics.fmean(scores)

  def _agent(self, learner: str) -> loop.Agent:
    """Imports TensorFlow only once there is work for it."""
    if learner in self._agents:
      return self._agents[learner]
    agent: loop.Agent
    if learner == "blind":
      count = self._spec.num_actions
      is_own = levels_lib.are_own(self._run.levels)
      agent = blind.Blind([1 / count] * count if is_own else transfer.BLIND)
    elif learner in ("opre", "baseline"):
      from opre.agents.transfer import zoned_opre

      agent = zoned_opre.ZonedOpre(self._spec, self._run, learner)
    elif methods.FAMILIES[learner] == "rainbow":
      from opre.agents.transfer import rainbow

      for other in ("rainbow", "epsilon_rainbow"):  # One replay at a time.
        self._agents.pop(other, None)
      gc.collect()
      epsilon = learner != "rainbow"
      agent = rainbow.Rainbow(self._spec, self._run, epsilon)
    else:
      from opre.agents.transfer import ppo

      agent = ppo.Ppo(self._spec, self._run, curious=learner != "ppo")
    return self._agents.setdefault(learner, agent)


def _read(path: pathlib.Path, kind: type[_T]) -> _T:
  found = transfer_folder.read(path, kind)
  assert found is not None
  return found
