"""Turns the names that users type into players. No TensorFlow.

A list is comma-separated. An item of the form `key=value` is an argument of the
player before it: `my_module:MyPolicy,checkpoint=best.pt,random`. A comma inside
square brackets or double quotes does not separate.
"""

from collections.abc import Mapping
import dataclasses
import os
import pathlib
import re
from typing import Any

from opre.agents import behaviour
from opre.agents import shipped
from opre.agents import table
from opre.core import architecture as architecture_lib
from opre.core import errors
from opre.core import game
from opre.core import imports
from opre.core import policy
from opre.core import settings
from opre.core import values
from opre.networks import forward as forward_lib
from opre.runs import folder as folder_lib
from opre.runs import snapshots

_ITEM = re.compile(r'(?:"[^"]*"|\[[^][]*\]|[^,])+')
_ARGUMENT = re.compile(r"([A-Za-z_]\w*)\s*=(.*)", re.DOTALL)


@settings.frozen
class _SnapshotArguments:
  agent: str | None = None  # Names again an agent that has its own network.
  hold_option: bool | None = None
  option: int | None = None
  random_option: bool = False
  together: bool = False


def load(text: str, spec: game.GameSpec) -> list[policy.Player]:
  """Returns the players that `text` names, ready to play the game of `spec`.

  Args:
    text: Any of `random`, a shipped set or player, a snapshot, a folder of
      snapshots, a run folder or member folder (its latest snapshots), and
      `package.module:name`.
    spec: The game.

  Raises:
    UserError: A player is unknown, damaged or made for another game.
  """
  if "\0" in text:
    raise errors.UserError(f"Remove the null character from {text!r:.60}.")
  items: list[tuple[str, dict[str, Any]]] = []
  parts = [text] if os.path.exists(text) else _ITEM.findall(text)
  for item in filter(None, map(str.strip, parts)):
    argument = _ARGUMENT.fullmatch(item)
    if argument and items and not os.path.exists(item):
      items[-1][1][argument[1]] = values.parse(argument[2].strip())
    else:
      items.append((item, {}))
  if not items:
    raise errors.UserError(f"Name a player: {', '.join(_choices(spec))}.")
  players: dict[str, policy.Player] = {}
  for name, arguments in items:
    suffix = "".join(f",{key}={value}" for key, value in arguments.items())
    for player in _load(name, arguments, spec):
      player = dataclasses.replace(player, name=player.name + suffix)
      if players.setdefault(player.name, player) is not player:
        raise errors.UserError(f"Player {player.name!r} is named twice.")
  return list(players.values())


def _choices(spec: game.GameSpec) -> list[str]:
  forms = ["a snapshot", "a run folder", "package.module:name"]
  return ["random", *shipped.sets(spec.name), *forms]


def _load(
  name: str, arguments: Mapping[str, Any], spec: game.GameSpec
) -> list[policy.Player]:
  if name == "random":
    if arguments:
      raise errors.UserError("Player 'random' takes no arguments.")
    return [policy.Player(name, policy.RandomPolicy(spec), {"agent": name})]
  if imports.is_reference(name) and not os.path.exists(name):
    return [_own(name, arguments, spec)]
  return [
    from_snapshot(member, path, spec, **arguments)
    for member, path in _snapshot_paths(name, spec).items()
  ]


def _snapshot_paths(name: str, spec: game.GameSpec) -> dict[str, pathlib.Path]:
  known = shipped.paths(spec.name)
  if members := shipped.sets(spec.name).get(name):
    return {member: known[member] for member in members}
  if name in known:
    return {name: known[name]}
  path = pathlib.Path(os.path.expanduser(name))
  if os.path.isdir(path):
    run = folder_lib.Folder(path)
    loose = sorted(
      set(path.glob("*.npz")) - {folder_lib.Member(path).checkpoint}
    )
    if loose and not run.exists():
      return {str(each): each for each in loose}
    latest = {}
    for member in run.members() if run.exists() else [folder_lib.Member(path)]:
      if not (steps := member.snapshot_steps()):
        raise errors.UserError(
          f"{member.path} has no snapshots: name a run that has trained."
        )
      latest[str(member.path)] = member.snapshot(steps[-1])
    return latest
  if os.path.exists(path) or path.suffix == ".npz":
    return {name: path}
  siblings = [n for n in known if n.split("/")[0] == name.split("/")[0]]
  raise errors.unknown(f"{spec.name} player", name, siblings or _choices(spec))


def _own(
  name: str, arguments: Mapping[str, Any], spec: game.GameSpec
) -> policy.Player:
  factory = imports.load(name)
  try:
    made = factory(spec, **arguments)
  except Exception as error:
    raise errors.UserError(
      f"Cannot build player {name!r} as {name.partition(':')[2]}(spec"
      f"{''.join(f', {key}=...' for key in arguments)}): "
      f"{type(error).__name__}: {error}"
    ) from error
  for method in ("initial_state", "step"):
    if not callable(getattr(made, method, None)):
      raise errors.UserError(f"Player {name!r} has no {method} method.")
  return policy.Player(name, made, {"agent": name})


def from_snapshot(
  name: str, path: pathlib.Path, spec: game.GameSpec, /, **arguments: Any
) -> policy.Player:
  """Loads one snapshot. `arguments` are those of `_SnapshotArguments`."""
  given = settings.updated(_SnapshotArguments(), arguments)
  snapshot = snapshots.load(path, spec)
  header = snapshot.header
  agent = table.get(given.agent) if given.agent else table.Agent(header.heads)
  if header.own_network and agent.network is None:
    raise errors.UserError(
      f"{path} has the network of {header.agent}, which is not imported unless "
      f"you name it: {name},agent={header.agent}"
    )
  try:
    forward = make_forward(
      agent,
      architecture_lib.Architecture(spec, header.network, header.heads),
      snapshot.weights,
    )
  except errors.UserError as error:
    raise errors.UserError(f"{path} cannot be loaded: {error}") from error
  if given.option is not None and not 0 <= given.option < forward.num_options:
    raise errors.UserError(
      f"{name} has no option {given.option}; it has {forward.num_options}, "
      "counted from 0."
    )
  hold = header.hold_option if given.hold_option is None else given.hold_option
  info = {
    "population": _population(path),
    **header.origin,
    "agent": header.agent,
    "steps": header.steps,
    "fingerprint": snapshot.fingerprint(),
  }
  acting = behaviour.Behaviour(
    forward, hold, given.option, given.random_option, given.together
  )
  return policy.Player(name, acting, info)


def _population(path: pathlib.Path) -> str:
  """Returns the run folder that holds a snapshot, or else its own folder."""
  in_run = path.match("members/*/snapshots/*.npz")
  return str(path.parents[3] if in_run else path.parent)


def make_forward(
  agent: table.Agent,
  architecture: architecture_lib.Architecture,
  weights: forward_lib.Weights,
) -> forward_lib.Forward:
  """Returns a network that acts: in NumPy, unless it is the agent's own."""
  forward: forward_lib.Forward
  if agent.network is None:
    forward = forward_lib.NumpyForward(architecture)
  else:
    from opre.networks import sonnet_forward  # Loads TensorFlow.

    forward = sonnet_forward.SonnetForward(agent.network(architecture))
  forward.load(weights)
  return forward
