"""Takes one member through the stages of the `discovery` recipe."""

from collections.abc import Mapping, Sequence
import functools
from typing import Any

import numpy as np

from opre.agents import discoverer
from opre.agents import learner
from opre.core import errors
from opre.core import stages
from opre.core import unroll as unroll_lib
from opre.networks import network as network_lib
from opre.runs import snapshots

_PREFIX = "discovery/"
_DISTINCT = 0.1  # Options that are less distinct than this have found nothing.
# The fewest updates in the stage, if the features can move. The directions take
# about as long to forget their start, and options may pause on the way apart.
_PATIENCE = 1000
_LATEST = 40  # The updates over which distinctness is judged.
_MEASURES = ("distinctness", "separation", "p_explains_q")


class StagedLearner(learner.Learner):
  """The agent's learner, with a `Discoverer` that learns in its place at first.

  `get_variables` also knows `discovery`, the weights of the discovered options.
  Its `counts` include the `stage`, and `found`, which is 1 once discovery has
  ended with distinct options.

  Attributes:
    stage: Where it stands.
    found: Whether discovery has ended with distinct options.
    began: The updates made before this stage.
  """

  def __init__(self, *args: Any, **kwargs: Any):
    """Takes the arguments of `learner.Learner`."""
    super().__init__(*args, **kwargs)
    self._discoverer = discoverer.Discoverer(
      self._spec,
      self._run,
      self._seed,
      self._counter,
      self._device,
      self.normaliser,
    )
    self.stage, self.found, self.began = stages.Stage.DISCOVER, False, 0
    self._measures: list[list[float]] = []
    # The options are read once for each revision, as they soon stop changing.
    self._options = functools.lru_cache(1)(
      lambda _: self._discoverer.get_variables(["network"])[0]
    )

  @property
  def acting_network(self) -> network_lib.Network:
    """The network that actors play by, and whose state their unrolls hold."""
    discovers = self.stage == stages.Stage.DISCOVER
    return (self._discoverer if discovers else self).network

  def learn(self, unroll: unroll_lib.Unroll) -> dict[str, Any]:
    where = {"stage": int(self.stage), "found": int(self.found)}
    if self.stage == stages.Stage.ANSWER:
      return super().learn(unroll) | where
    results = self._discoverer.learn(unroll)
    self._measures.append([results.get(name, 0.0) for name in _MEASURES])
    distinctness, separation, guess = np.transpose(self._measures)
    distinct = bool(distinctness[-_LATEST:].mean() > _DISTINCT)
    limits = self._run.discovery
    patience = _PATIENCE if self._discoverer.has_paid else stages.MIN_UPDATES
    if len(distinctness) < patience:
      is_over = False
    elif distinct:
      is_over = all(
        stages.has_settled(x, limits.tolerance) for x in (separation, guess)
      )
    else:
      means = np.convolve(distinctness, np.full(_LATEST, 1 / _LATEST), "valid")
      is_over = means.max() <= _DISTINCT
    if is_over or results["steps"] >= limits.max_share * self._run.num_steps:
      self._answer(distinct)
      if distinct and not self._run.init:
        self.adopt(self._discoverer.bequest())
    return results | where

  def _learning_rate(self, counts: Mapping[str, int]) -> float:
    """It falls, because at a constant rate a long run gets slowly worse."""
    full = self._run.discovery.full_rate_updates
    updates = max(counts["updates"] - self.began, full)
    return super()._learning_rate(counts) * (full / updates) ** 0.5

  def _answer(self, found: bool) -> None:
    self.stage, self.found = stages.Stage.ANSWER, found
    self.began, self._measures = self.counts()["updates"], []

  def snapshot(self, **origin: Any) -> snapshots.Snapshot:
    return super().snapshot(**origin, stage=int(self.stage))

  def discovered(self, **origin: Any) -> snapshots.Snapshot:
    """Returns the options as discovery left them."""
    return self._discoverer.snapshot(**origin)

  def get_variables(self, names: Sequence[str]) -> list[Any]:
    network, counts = super().get_variables(["network", "counts"])
    counts["stage"] = np.array(int(self.stage))
    counts["found"] = np.array(int(self.found))
    known = {"network": network, "counts": counts}
    if "discovery" in names:
      known["discovery"] = self._options(self._discoverer.revision)
    return [known[name] for name in names]

  def save(self) -> learner.Arrays:
    return {
      **super().save(),
      **{_PREFIX + name: x for name, x in self._discoverer.save().items()},
      "recipe/stage": np.array([self.stage, self.found, self.began]),
      "recipe/measures": np.array(self._measures),
    }

  def restore(self, state: learner.Arrays) -> None:
    if "recipe/stage" not in state:
      raise errors.UserError("it has no stage of the discovery recipe")
    self._discoverer.restore(
      {
        name.removeprefix(_PREFIX): array
        for name, array in state.items()
        if name.startswith(_PREFIX)
      }
    )
    super().restore(state)
    stage, found, self.began = state["recipe/stage"].tolist()
    self.stage, self.found = stages.Stage(stage), bool(found)
    self._measures = state["recipe/measures"].tolist()

  def recover(
    self, last: snapshots.Snapshot, discovered: snapshots.Snapshot | None
  ) -> None:
    """Starts again the stage of the last snapshot, for want of a checkpoint."""
    if last.header.origin["stage"] == stages.Stage.ANSWER:
      self._answer(found=discovered is not None)
      self._discoverer.take_weights(discovered.weights if discovered else {})
