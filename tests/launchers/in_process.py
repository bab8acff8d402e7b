"""Runs a command as its user would, without the cost of a new process."""

import contextlib
import io

from opre.launchers import command


def run(module, *arguments):
  """Returns the exit status, and what the command printed on either stream."""
  printed = io.StringIO()
  with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
    try:
      command.run("test", "", module.FLAGS, module.main, arguments)
    except SystemExit as stop:
      return stop.code, printed.getvalue()
