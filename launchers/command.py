"""What every command does around its own work."""

from collections.abc import Callable, Mapping, Sequence
import io
import os
import sys
from typing import Any, NoReturn

from absl import flags

from opre.core import errors
from opre.core import failures
from opre.core import values as values_lib
from opre.launchers import interruptions

# Each flag's default, or its type if it has none, and its help.
Table = Mapping[str, tuple[Any, str]]
# The flags that were typed, with `--set` as `settings`.
Given = dict[str, Any]

_DEFINE: dict[type, Any] = {
  bool: flags.DEFINE_bool,
  int: flags.DEFINE_integer,
  float: flags.DEFINE_float,
  str: flags.DEFINE_string,
  list: flags.DEFINE_list,
  tuple: flags.DEFINE_multi_string,
}
_NUMBERS = ("population_size", "num_steps", "num_actors", "seed")  # As 5e6.
_HELP = {"-h", "--help", "-help", "--helpshort", "--helpfull"}


def run(
  name: str,
  description: str,
  table: Table,
  main: Callable[[Given], None],
  argv: Sequence[str] | None = None,
) -> NoReturn:
  """Parses flags, calls `main`, and turns a user's mistake into a message.

  Args:
    name: The command's name.
    description: Shown by `--help`.
    table: The flags. Their defaults are for `--help`: the call has its own.
    main: Does the work. It imports whatever is slow to load itself.
    argv: The arguments after the command's name; by default the process's.
  """
  arguments = list(sys.argv[1:] if argv is None else argv)
  interruptions.outlive_readers()
  if _HELP.intersection(arguments):
    print(f"opre {name}: {description.strip()}\n\nFlags:")
    print(_flag_help(_defined(table)))
    sys.exit(0)
  os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
  if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not be encodable.
    sys.stdout.reconfigure(errors="backslashreplace")
  try:
    interruptions.raise_on_ctrl_c()
    sys.path.append(os.getcwd())  # For `module:name` beside the user's files.
    main(parse(name, table, arguments))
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


def _defined(table: Table) -> flags.FlagValues:
  values = flags.FlagValues()
  for name, (default, text) in table.items():
    kind = default if isinstance(default, type) else type(default)
    default = None if default is kind else default
    _DEFINE[kind](name, default, text, flag_values=values)
  return values


def parse(name: str, table: Table, arguments: Sequence[str]) -> Given:
  values = _defined(table)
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
  given: Given = {
    flag: values[flag].value for flag in values if values[flag].present
  }
  for flag in given.keys() & _NUMBERS:
    given[flag] = values_lib.parse(str(given[flag]))
  if "set" in given:
    given["settings"] = values_lib.assignments(given.pop("set"))
  return given


def _flag_help(values: flags.FlagValues) -> str:
  lines = []
  for name in values:
    flag = values[name]
    unset = flag.default is None or flag.default == []
    default = "" if unset else f" Default: {flag.default_as_str}."
    lines.append(f"  --{name}")
    lines.append(flags.text_wrap(flag.help + default, 80, indent=" " * 6))
  return "\n".join(lines)
