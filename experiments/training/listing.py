"""Says who reads each of a game's observations, as a run begins."""

from collections.abc import Iterable

from opre import environments
from opre.agents import table
from opre.core import architecture as architecture_lib
from opre.core import config
from opre.core import game


def lines(run: config.Run, spec: game.GameSpec) -> list[str]:
  """Returns the observed, concealed and dropped arrays, and any roles."""
  if run.game in environments.NAMES:  # They have no such settings.
    return []
  heads = table.get(run.agent).heads
  architecture = architecture_lib.Architecture(spec, run.network, heads)
  concealed = _described(architecture.concealed)
  if architecture.concealed and spec.concealed is None:
    concealed = f"the other players' {concealed}"
  if heads.critic == "own" and not heads.prediction:
    concealed = f"{_described(architecture.hidden)}, unread by this agent"
    if spec.concealed is None:
      concealed = "none for this agent"
  found = [
    f"Observed by the policy: {_described(architecture.observed)}",
    f"Concealed, for the critic alone: {concealed}",
    f"Dropped: {', '.join(spec.dropped) or 'none'}",
  ]
  if spec.roles:
    found.append(f"Roles, by seat: {', '.join(spec.roles)}")
  return [line if line.isprintable() else repr(line) for line in found]


def _described(items: Iterable[architecture_lib.Input]) -> str:
  parts = [f"{item.name} {list(item.shape) or ''}".strip() for item in items]
  return ", ".join(parts) or "none"
