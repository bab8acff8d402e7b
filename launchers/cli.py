"""`opre NAME`: runs the command in `launchers/NAME.py`."""

import runpy
import sys

from opre.core import commands
from opre.core import errors
from opre.launchers import interruptions


def main() -> None:
  name = sys.argv[1] if len(sys.argv) > 1 else "--help"
  if name in ("-h", "--help"):
    interruptions.outlive_readers()
    print("Usage: opre COMMAND [--help] [flags]\n")
    for command, job in commands.COMMANDS.items():
      print(f"  {command:12}{job}")
  elif name in commands.COMMANDS:
    interruptions.exit_on_ctrl_c()
    del sys.argv[1]
    runpy.run_module(f"opre.launchers.{name}", run_name="__main__")
  else:
    print(
      f"Error: {errors.unknown('command', name, commands.COMMANDS)}",
      file=sys.stderr,
    )
    sys.exit(2)


if __name__ == "__main__":
  main()
