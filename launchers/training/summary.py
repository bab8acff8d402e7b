"""What a finished run says last: its scores, and what to run next."""

import json
import shlex

from opre import environments
from opre.agents import table
from opre.core import labels
from opre.launchers.training import progress
from opre.runs import folder as folder_lib
from opre.runs import records


def text(folder: folder_lib.Folder, seconds: float) -> str:
  run = folder.config()
  members = folder.members()
  name = progress.score_name(run)
  if run.evaluation.episodes and run.evaluation.opponents == run.opponents:
    name += ", which it trained against"
  lines = [f"Finished in {progress.duration(seconds)}. Final {name}:"]
  for index, member in enumerate(members):
    last = records.last(member.evaluation) or {"steps": progress.steps(member)}
    lines.append(
      f"  member {index}: {progress.score(run, member)} after "
      f"{last['steps']:,} steps"
    )
  label = labels.make(environments.make(run.game, **run.rules).spec)
  if "label" in last:
    label = labels.Label(**last["label"] | {"players": []})
  lines += label.lines()
  game = [] if run.game == "rws" else [f"--game={run.game}"]
  game += [f"--set=game.{k}={json.dumps(v)}" for k, v in run.rules.items()]
  opponents = run.evaluation.opponents
  opponents = "pure" if opponents == "validation" else opponents
  player = str(members[0].path)
  if table.get(run.agent).network is not None:
    player += f",agent={run.agent}"
  match = [*game, f"--player={player}", f"--opponents={opponents}"]
  commands = [
    ["opre", "evaluate", *match],
    ["opre", "report", f"--logdir={folder.path}"],
    ["tensorboard", f"--logdir={folder.path}"],
  ]
  if run.game in environments.NAMES:  # Only those can be drawn.
    commands.insert(1, ["opre", "play", *match, "--output=episode.gif"])
  lines.append(f"Metrics, checkpoints and snapshots are in {folder.path}")
  lines.append("Next (in a checkout, put `uv run` in front):")
  lines += [f"  {shlex.join(command)}" for command in commands]
  return "\n".join(lines)
