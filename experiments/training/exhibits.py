"""What a finished run leaves ready to open: its report, and one episode."""

import contextlib
import io

from opre import environments
from opre.core import errors
from opre.experiments.training import summary
from opre.launchers import command
from opre.launchers import play
from opre.launchers import report
from opre.runs import folder as folder_lib


def make(folder: folder_lib.Folder) -> list[str]:
  """Writes both into the run folder, and returns a line about each."""
  run = folder.config()
  jobs = [("report", report, "report.html", [f"--logdir={folder.path}"])]
  if run.game in environments.NAMES:  # Only those can be drawn.
    opponents = run.evaluation.opponents if run.evaluation.episodes else "self"
    match = summary.match_flags(folder, opponents)
    jobs.append(("episode", play, "episode.gif", [*match, "--seed=0"]))
  lines = []
  for what, module, name, arguments in jobs:
    path = folder.path / name
    try:
      with contextlib.redirect_stdout(io.StringIO()):
        command.call(module, [*arguments, f"--output={path}"])
      lines.append(f"The {what} is {path}")
    except errors.UserError as error:  # The training itself has succeeded.
      lines.append(f"The {what} was not written. {error}")
  return lines
