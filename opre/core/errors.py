"""The errors that commands report without a traceback."""

from collections.abc import Iterable
import difflib


class UserError(ValueError):
  """Bad input. Commands print the message alone, without a traceback.

  The message names the cause and the remedy, in a line or two.
  """


class RunError(RuntimeError):
  """A run failed for a reason that the message gives in full."""


class Stopped(KeyboardInterrupt):
  """Ctrl-C ended a run, which has saved and said so."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> UserError:
  """Returns the error for a `name` that is not among the valid `choices`."""
  choices = list(choices)
  close = difflib.get_close_matches(name.lower(), choices, n=1)
  hint = f" Did you mean {close[0]!r}?" if close else ""
  return UserError(
    f"Unknown {kind} {name!r}.{hint} Choices: {', '.join(choices) or 'none'}."
  )
