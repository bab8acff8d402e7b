"""What a finished run says last: its scores, and what to run next."""

from collections.abc import Sequence
import shlex

from opre import environments
from opre.agents import table
from opre.analysis import habits
from opre.core import labels
from opre.core import values
from opre.experiments.training import progress
from opre.runs import folder as folder_lib
from opre.runs import records


def first_member(folder: folder_lib.Folder) -> str:
  """Returns its name as a player."""
  agent = folder.config().agent
  has_own = table.get(agent).network is not None
  return f"{folder.member(0).path}" + f",agent={agent}" * has_own


def text(
  folder: folder_lib.Folder, seconds: float, exhibits: Sequence[str] = ()
) -> str:
  """`exhibits` are lines about the report and the GIF, if they were made."""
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
    if yardstick := progress.yardstick(run, member):
      lines.append(f"    {yardstick}")
    metrics = records.last(member.metrics) or {}
    if habits.found_nothing(metrics):
      lines.append(f"    {habits.NOTHING_FOUND}")
    if options := progress.doings(metrics):
      lines.append(f"    Its options' episodes stand out by: {options}")
  label = labels.make(environments.make(run.game, **run.rules).spec)
  if "label" in last:
    label = labels.Label(**last["label"] | {"players": []})
  lines += label.lines()
  opponents = run.evaluation.opponents
  match = [
    *[f"--game={run.game}"] * (run.game != "rws"),
    *(f"--set=game.{k}={values.text(v, True)}" for k, v in run.rules.items()),
    f"--player={first_member(folder)}",
    f"--opponents={'pure' if opponents == 'validation' else opponents}",
  ]
  commands = [
    ["opre", "evaluate", *match, *["--exact"] * ("nash_conv" in last)],
    ["opre", "report", f"--logdir={folder.path}"],
    ["tensorboard", f"--logdir={folder.path}"],
  ]
  if run.game in environments.NAMES:  # Only those can be drawn.
    commands.insert(1, ["opre", "play", *match, "--output=episode.gif"])
  lines.append(f"Metrics, checkpoints and snapshots are in {folder.path}")
  lines += exhibits
  lines.append("Next (in a checkout, put `uv run` in front):")
  lines += [f"  {shlex.join(command)}" for command in commands]
  return "\n".join(lines)
