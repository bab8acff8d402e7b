"""What every command does around its own work."""

from collections.abc import Callable, Sequence
import io
import os
import sys
from typing import NoReturn

from absl import flags

from opre.core import errors
from opre.core import failures
from opre.launchers import interruptions

_HELP = {"-h", "--help", "-help", "--helpshort", "--helpfull"}


def run(
  name: str,
  description: str,
  define_flags: Callable[[flags.FlagValues], None],
  main: Callable[[flags.FlagValues], None],
  argv: Sequence[str] | None = None,
) -> NoReturn:
  """Parses flags, calls `main`, and turns a user's mistake into a message.

  Each command has flags of its own, so that commands can import each other.

  Args:
    name: The command's name.
    description: Shown by `--help`.
    define_flags: Defines the flags on the given `FlagValues`.
    main: Does the work. It imports whatever is slow to load itself.
    argv: The arguments after the command's name; by default the process's.
  """
  arguments = list(sys.argv[1:] if argv is None else argv)
  interruptions.outlive_readers()
  values = flags.FlagValues()
  define_flags(values)
  if _HELP.intersection(arguments):
    print(f"opre {name}: {description.strip()}\n\nFlags:")
    print(_flag_help(values))
    sys.exit(0)
  os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
  if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not be encodable.
    sys.stdout.reconfigure(errors="backslashreplace")
  try:
    interruptions.raise_on_ctrl_c()
    sys.path.append(os.getcwd())  # For `module:name` beside the user's files.
    _parse(values, name, arguments)
    main(values)
  except errors.Stopped:
    sys.exit(interruptions.STATUS)
  except KeyboardInterrupt:
    _end_interrupted()
  except Exception as error:
    if isinstance(error, ImportError) and interruptions.heard_ctrl_c.is_set():
      _end_interrupted()
    if failures.wants_traceback() or not (message := _message(error)):
      raise
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2 if isinstance(error, errors.UserError) else 1)
  sys.exit(0)


def _end_interrupted() -> NoReturn:
  print(interruptions.MESSAGE, file=sys.stderr)
  sys.exit(interruptions.STATUS)


def _message(error: Exception) -> str | None:
  """Returns what to say of an error, or None if it is a fault of ours."""
  if isinstance(error, errors.UserError | errors.RunError):
    return str(error)
  if message := failures.in_users_code(error):
    return message
  if isinstance(error, MemoryError):
    return f"Out of memory: ask for less. {error}"
  return str(error) if isinstance(error, OSError) else None


def _parse(values: flags.FlagValues, name: str, arguments: list[str]) -> None:
  try:
    extra = values([name, *arguments])[1:]
  except flags.UnrecognizedFlagError as error:
    choices = [f"--{flag}" for flag in values]
    raise errors.unknown("flag", f"--{error.flagname}", choices) from None
  except flags.Error as error:
    raise errors.UserError(f"{error}. See `opre {name} --help`.") from None
  if extra:
    raise errors.UserError(
      f"Unexpected argument {extra[0]!r}: flags have the form --name=value."
    )


def _flag_help(values: flags.FlagValues) -> str:
  lines = []
  for name in values:
    flag = values[name]
    unset = flag.default is None or flag.default == []
    default = "" if unset else f" Default: {flag.default_as_str}."
    lines.append(f"  --{name}")
    lines.append(flags.text_wrap(flag.help + default, 80, indent=" " * 6))
  return "\n".join(lines)
