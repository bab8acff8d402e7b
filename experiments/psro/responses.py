"""The further responses that an estimate of exploitability tries.

One learner's failure to beat a player says little, so several start from
different places, and the best of them gives the figure.
"""

from collections.abc import Iterator, Mapping
import dataclasses
from typing import Any

from opre.agents import players
from opre.agents import table
from opre.core import config
from opre.core import errors
from opre.core import game as game_lib
from opre.core import layers
from opre.core import presets
from opre.experiments.training import checks
from opre.experiments.training import run_settings
from opre.runs import snapshots

_BEST = "shipped/pretrained/best"
_FRESH_AGENT = "baseline_cc"
# They learn as the second stage of discovery does, from rewards of any size.
_LAPTOP: dict[str, Any] = {
  **{f"loss.{name}": x for name, x in presets.DISCOVERY["loss"].items()},
  "learner.optimiser": "soap",
  "learner.learning_rate": 1e-3,
}


@dataclasses.dataclass(frozen=True)
class Further:
  """Makes their settings.

  Attributes:
    asked: What the user set, which names no agent and no `init`.
    defaults: Those of the first response.
    spec: The game's.
  """

  asked: layers.Layers
  defaults: Mapping[str, Any]
  spec: game_lib.GameSpec

  def __call__(self, mixture: Mapping[str, float]) -> dict[str, config.Run]:
    """Returns each one's run, by the end of its folder's name."""
    runs = {"fresh": self._run(self.asked, _FRESH_AGENT)}
    heaviest_first = sorted(mixture, key=lambda name: -mixture[name])
    seen = set()
    for suffix, names in (
      ("from_player", heaviest_first),
      ("from_best", [_BEST]),
    ):
      name, start = next(self._starts(names), ("", None))
      if start and start.fingerprint() not in seen:
        seen.add(start.fingerprint())
        asked = _without_network(self.asked)
        runs[suffix] = self._run(asked, start.header.agent, init=name)
    return runs

  def _starts(
    self, names: list[str]
  ) -> Iterator[tuple[str, snapshots.Snapshot]]:
    """Yields those players whose weights one of our agents can go on from."""
    for name in names:
      try:
        (snapshot,) = players.trained(name, self.spec)
      except errors.UserError:  # It is code, or was made for other rules.
        continue
      header = snapshot.header
      agent = table.AGENTS.get(header.agent)
      is_ours = agent and agent.heads == header.heads and not header.own_network
      if is_ours and header.interface == snapshots.interface(self.spec):
        yield name, snapshot

  def _run(self, asked: layers.Layers, agent: str, **start: str) -> config.Run:
    defaults = {**self.defaults, "agent": agent, **start}
    if asked.preset(presets.PRESETS) == "laptop":
      defaults |= _LAPTOP | run_settings.for_agent(agent)
    run, _ = checks.prepare(run_settings.load(asked, defaults), lambda _: None)
    return run


def _without_network(asked: layers.Layers) -> layers.Layers:
  """Weights bring their own network, whatever a fresh one is to have."""
  in_file, given = (
    {k: v for k, v in each.items() if k.partition(".")[0] != "network"}
    for each in (asked.in_file, asked.given)
  )
  return layers.Layers(asked.file, in_file, given)
