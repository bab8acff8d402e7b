"""Holds a run to the code, files and frozen players that it began with.

Its settings are in `config.json`, and `Folder.check` holds it to those.
"""

from opre.agents import players
from opre.core import config
from opre.core import errors
from opre.core import fingerprints
from opre.core import game
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from opre.runs import reuse

Parts = dict[str, fingerprints.Inputs]


def of_training(run: config.Run, spec: game.GameSpec) -> fingerprints.Inputs:
  """Returns what shapes the weights, beside the settings."""
  found = fingerprints.of_game(spec) | fingerprints.of_code(run.agent)
  if run.opponents != "self":
    found |= fingerprints.of_players(players.load(run.opponents, spec))
  if run.init:
    found |= fingerprints.of_players(players.load(run.init, spec))
  return found


def hold(
  run: config.Run, spec: game.GameSpec, folder: folder_lib.Folder
) -> bool:
  """Records a new run's inputs, or checks an old one's. It needs the lock.

  Returns:
    Whether the run is unchecked.
  """
  parts = {"training": of_training(run, spec), "evaluation": {}}
  if run.evaluation.episodes:
    opponents = players.load(run.evaluation.opponents, spec)
    parts["evaluation"] = fingerprints.of_players(opponents)
  if not steps_trained(folder):
    reuse.record(folder.path, parts)
  return check(folder, parts)


def check(folder: folder_lib.Folder, parts: Parts) -> bool:
  """Refuses a run that has learned from other inputs. Returns as `hold`."""
  kept = reuse.read(folder.path)
  verdicts = [reuse.judge(kept.get(name), parts[name]) for name in parts]
  if not any(map(any, verdicts)) or not steps_trained(folder):
    return False
  for verdict in verdicts:
    if verdict.stale:
      raise errors.UserError(
        f"{folder.path} was trained with other inputs: {verdict.stale}. Restore"
        " them, or choose another --logdir. If that cannot matter, delete "
        f"{folder.path / reuse.FILE}, and the run goes on as unchecked."
      )
  return True


def steps_trained(folder: folder_lib.Folder) -> int:
  """Returns the steps of the member that is furthest on, or 0 for no run."""
  steps = [0]
  for member in folder.members() if folder.exists() else []:
    steps += member.snapshot_steps()
    if member.checkpoint.exists() and (state := checkpoints.load(member)):
      steps.append(int(state["steps"]))
  return max(steps)
