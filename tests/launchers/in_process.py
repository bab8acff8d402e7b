"""Runs a command as its user would, without the cost of a new process."""

import contextlib
import io
import types

from opre.launchers import command


def run(module, *arguments):
  """Returns the exit status, and what the command printed on either stream."""
  printed = io.StringIO()
  with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
    try:
      command.run("test", "", module.define_flags, module.main, arguments)
    except SystemExit as stop:
      return stop.code, printed.getvalue()


def parse(module, *arguments):
  """Returns the exit status of a command that only reads its flags."""
  idle = types.SimpleNamespace(define_flags=module.define_flags, main=id)
  return run(idle, *arguments)[0]
