"""Turns names, paths and policy objects into players. No TensorFlow.

A list is comma-separated. An item of the form `key=value` is an argument of the
player before it: `my_module:MyPolicy,checkpoint=best.pt,random`. A comma inside
square brackets or double quotes does not separate.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
import dataclasses
import functools
import os
import pathlib
import re
from typing import Any

from opre.agents import behaviour
from opre.agents import shipped
from opre.agents import table
from opre.core import architecture as architecture_lib
from opre.core import errors
from opre.core import fingerprints
from opre.core import game
from opre.core import imports
from opre.core import policy
from opre.core import settings
from opre.core import values
from opre.core import world
from opre.networks.cpu import forward as forward_lib
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from opre.runs import snapshots

_ITEM = re.compile(r'(?:"[^"]*"|\[[^][]*\]|[^,])+')
_ARGUMENT = re.compile(r"([A-Za-z_]\w*)\s*=(.*)", re.DOTALL)
SHIPPED = "shipped/"

_One = (
  str | os.PathLike[str] | policy.Player | policy.Policy | Callable[..., Any]
)
Players = _One | Sequence[_One]


class AmbiguousError(errors.UserError):
  """A name is both that of a shipped player and the path of a user's."""


@settings.frozen
class _SnapshotArguments:
  agent: str | None = None  # Names again an agent that has its own network.
  hold_option: bool | None = None
  option: int | None = None
  random_option: bool = False
  together: bool = False


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Trained(policy.Player):
  snapshot: snapshots.Snapshot = dataclasses.field(repr=False, compare=False)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Built(policy.Player):
  again: Callable[..., policy.Player] = dataclasses.field(repr=False)


def load(given: Players, spec: game.GameSpec) -> list[policy.Player]:
  """Returns the players that `given` stands for, ready to play a game.

  Args:
    given: Text, a path, an object, or a list of these. Text lists any of
      `random`, a shipped set or player, a snapshot, a folder of snapshots, a
      run folder or member folder (its newest weights), and
      `package.module:name`. An object is a `policy.Player`, a policy, or a
      class or function that builds one from `spec`. It has no fingerprint, so
      its results are never reused.
    spec: The game.

  Raises:
    UserError: A player is unknown, damaged or made for another game.
  """
  players: dict[str, policy.Player] = {}
  for item in given if isinstance(given, list | tuple) else [given]:
    if isinstance(item, str):
      loaded = list(_named(item, spec))
    elif isinstance(item, os.PathLike):
      loaded = _stored(os.fspath(item), {}, spec)
    else:
      loaded = [_object(item, spec, players)]
    for player in loaded:
      if players.setdefault(player.name, player) is not player:
        raise errors.UserError(f"Player {player.name!r} is named twice.")
  if not players:
    raise errors.UserError(f"Name a player: {', '.join(_choices(spec))}.")
  return list(players.values())


def _object(
  given: Any, spec: game.GameSpec, taken: Mapping[str, policy.Player]
) -> policy.Player:
  """Names a policy after its class, and a second such `Class_2`."""
  if isinstance(given, policy.Player):  # It may have changed since its loading.
    info = {k: v for k, v in given.info.items() if k != "inputs"}
    return dataclasses.replace(_checked(given), info=info)
  name = kind = getattr(given, "__name__", type(given).__name__)
  number = 1
  while name in taken:
    name = f"{kind}_{(number := number + 1)}"
  if isinstance(given, type) or callable(given) and not hasattr(given, "step"):
    return _built(name, given, spec, {"agent": kind})
  return _checked(policy.Player(name, given, {"agent": kind}))


def _named(text: str, spec: game.GameSpec) -> Iterator[policy.Player]:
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
  for name, arguments in items:
    suffix = "".join(f",{key}={value}" for key, value in arguments.items())
    loaded = _load(name, arguments, spec)
    for player in loaded:
      info = dict(player.info)
      if len(loaded) > 1:  # A label names them together, by their source.
        info["source"] += suffix
      yield dataclasses.replace(player, name=player.name + suffix, info=info)


def trained(text: str, spec: game.GameSpec) -> list[snapshots.Snapshot]:
  """As `load`, for the weights of players that must all have some."""
  found = []
  for player in load(text, spec):
    if not isinstance(player, _Trained):
      raise errors.UserError(
        f"Player {player.name!r} has no weights to start from. Name a snapshot,"
        " a run or a shipped player."
      )
    found.append(player.snapshot)
  return found


def _choices(spec: game.GameSpec) -> list[str]:
  forms = ["a snapshot", "a run folder", "package.module:name"]
  outermost = [name for name in shipped.sets(spec.name) if "/" not in name]
  return ["random", *outermost, *forms]


def _load(
  name: str, arguments: Mapping[str, Any], spec: game.GameSpec
) -> list[policy.Player]:
  known, sets = shipped.paths(spec.name), shipped.sets(spec.name)
  ours = name.removeprefix(SHIPPED)
  if ours not in ("random", *known, *sets):
    if imports.is_reference(name) and not os.path.exists(name):
      factory = imports.load(name)
      inputs = fingerprints.of_code(name, arguments)  # Before it reads files.
      own = {"agent": name, "inputs": inputs}
      return [_built(name, factory, spec, own, **arguments)]
    return _stored(name, arguments, spec)
  if _holds_players(pathlib.Path(name)):
    raise AmbiguousError(
      f"{name!r} is ambiguous: it is also a folder of players here. Write "
      f"./{name} for yours or {SHIPPED}{ours} for ours, or rename the folder."
    )
  if ours == "random":
    if arguments:
      raise errors.UserError("Player 'random' takes no arguments.")
    info = {"agent": ours, "inputs": {}}
    return [policy.Player(ours, policy.RandomPolicy(spec), info)]
  return [
    from_snapshot(member, known[member], spec, **arguments)
    for member in sets.get(ours, [ours])
  ]


def _holds_players(path: pathlib.Path) -> bool:
  is_member = bool(folder_lib.Member(path).snapshot_steps())
  return is_member or folder_lib.Folder(path).exists() or bool(_loose(path))


def _loose(path: pathlib.Path) -> list[pathlib.Path]:
  return sorted(set(path.glob("*.npz")) - {folder_lib.Member(path).checkpoint})


def _stored(
  name: str, arguments: Mapping[str, Any], spec: game.GameSpec
) -> list[policy.Player]:
  """Loads the players at a path."""
  path = pathlib.Path(os.path.expanduser(name))
  if not os.path.isdir(path):
    if os.path.exists(path) or path.suffix == ".npz":
      return [from_snapshot(name, path, spec, **arguments)]
    known = [*shipped.sets(spec.name), *shipped.paths(spec.name)]
    group = name.rpartition("/")[0]
    siblings = [n for n in known if group and n.rpartition("/")[0] == group]
    choices = siblings or _choices(spec)
    raise errors.unknown(f"{spec.name} player", name, choices)
  run = folder_lib.Folder(path)
  if not run.exists() and (loose := _loose(path)):
    return [from_snapshot(str(each), each, spec, **arguments) for each in loose]
  if not _holds_players(path):
    _refuse_folder_of_runs(path)
  found = []
  for member in run.members() if run.exists() else [folder_lib.Member(path)]:
    newest = checkpoints.newest(member, spec)
    place = member.snapshot(newest.header.steps)
    found.append(_player(str(member.path), place, newest, spec, arguments))
  return found


def _refuse_folder_of_runs(path: pathlib.Path) -> None:
  inside = sorted([*path.glob("*/"), *path.glob("*/*/")])
  if runs := [each for each in inside if folder_lib.Folder(each).exists()]:
    raise errors.UserError(
      f"{path} is not a run, but holds {len(runs)}. Name one or more of them, "
      f"such as {runs[0]}."
    )


def _built(
  name: str,
  factory: Callable[..., policy.Policy],
  spec: game.GameSpec,
  info: Mapping[str, Any],
  /,
  **arguments: Any,
) -> policy.Player:
  try:
    made = factory(spec, **arguments)
  except Exception as error:
    raise errors.UserError(
      f"Cannot build player {name!r} as {name.rpartition(':')[2]}(spec"
      f"{''.join(f', {key}=...' for key in arguments)}): "
      f"{type(error).__name__}: {error}"
    ) from error
  again = functools.partial(_built, name, factory, spec, info, **arguments)
  return _checked(_Built(name, made, info, again=again))


def _checked(player: policy.Player) -> policy.Player:
  for method in ("initial_state", "step"):
    if not callable(getattr(player.policy, method, None)):
      raise errors.UserError(f"Player {player.name!r} has no {method} method.")
  return player


def forced(player: policy.Player, option: int) -> policy.Player:
  """Returns `player` held to one option, with the weights that it has now."""
  if isinstance(player.policy, behaviour.Behaviour):
    held = behaviour.Behaviour(player.policy.forward, option=option)
    return dataclasses.replace(player, policy=held)
  if not isinstance(player, _Built):
    raise errors.UserError(
      f"{player.name} has options, and an object cannot be held to one. Give"
      " its class, or a function of (spec, option=None) that builds it."
    )
  name = f"{player.name},option={option}"
  return dataclasses.replace(player.again(option=option), name=name)


def from_snapshot(
  name: str, path: pathlib.Path, spec: game.GameSpec, /, **arguments: Any
) -> policy.Player:
  """Loads one snapshot. `arguments` are those of `_SnapshotArguments`."""
  return _player(name, path, snapshots.load(path, spec), spec, arguments)


def _player(
  name: str,
  path: pathlib.Path,
  snapshot: snapshots.Snapshot,
  spec: game.GameSpec,
  arguments: Mapping[str, Any],
) -> policy.Player:
  given = settings.updated(_SnapshotArguments(), arguments)
  header = snapshot.header
  trained = snapshots.as_trained(header, spec)
  agent = table.get(given.agent) if given.agent else table.Agent(header.heads)
  if header.own_network and agent.network is None:
    raise errors.UserError(
      f"{path} has the network of {header.agent}, which is not imported unless "
      f"you name it: {name},agent={header.agent}"
    )
  try:
    forward = make_forward(
      agent,
      architecture_lib.Architecture(trained, header.network, header.heads),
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
  digest = snapshot.fingerprint()
  inputs = {"the weights": fingerprints.DIGEST + digest, "hold_option": hold}
  if given.agent and agent.network:
    inputs |= fingerprints.of_code(given.agent)
  info = {
    **header.origin,
    **_provenance(name, path, header),
    "agent": header.agent,
    "steps": header.steps,
    "fingerprint": digest,
    "inputs": inputs,
    "trained_with": snapshots.trained_with(header, spec),
    world.SEES: trained is not spec,
  }
  acting = behaviour.Behaviour(
    forward, hold, given.option, given.random_option, given.together
  )
  return _Trained(name, acting, info, snapshot=snapshot)


def _provenance(
  name: str, path: pathlib.Path, header: snapshots.Header
) -> dict[str, str]:
  """Only a file in the package goes by the name of its set, and not by path."""
  version = header.origin.get("version")
  if shipped.holds(path):
    group = shipped.set_of(path)
    return {"source": f"{group} v{version}" if version else group}
  in_run = path.match("members/*/snapshots/*.npz")
  folder = str(path.parents[3] if in_run else path.parent)
  if version:
    folder = os.path.join(os.curdir, folder)
    return {"population": folder, "source": f"{folder} (version {version})"}
  is_by_path = pathlib.Path(name).expanduser() in (path, *path.parents)
  is_named = is_by_path and folder != os.curdir
  return {"population": folder, "source": folder if is_named else name}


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
