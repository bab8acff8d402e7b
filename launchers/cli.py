"""`opre NAME`: runs the command in `launchers/NAME.py`."""

import runpy
import sys

from opre.core import errors
from opre.launchers import interruptions

COMMANDS = {
  "population": "train a population",
  "holdout": "train a set of pure-strategy opponents",
  "evaluate": "score one player against opponents",
  "tournament": "payoffs, Nash and diversity, from players or a table",
  "sweep": "try settings over seeds, ranked on validation",
  "psro": "grow a population by best responses; exploitability",
  "reproduce": "run the paper's experiments and judge its claims",
  "analyse": "option profiles, and p(z) through an episode",
  "report": "one HTML page from run folders",
  "play": "play by keyboard, or record a GIF",
  "transfer": "the second system: learn fast on unseen levels",
  "benchmark": "measure speed beside the peers",
}


def main() -> None:
  name = sys.argv[1] if len(sys.argv) > 1 else "--help"
  if name in ("-h", "--help"):
    interruptions.outlive_readers()
    print("Usage: opre COMMAND [--help] [flags]\n")
    for command, job in COMMANDS.items():
      print(f"  {command:12}{job}")
  elif name in COMMANDS:
    interruptions.exit_on_ctrl_c()
    del sys.argv[1]
    runpy.run_module(f"opre.launchers.{name}", run_name="__main__")
  else:
    print(
      f"Error: {errors.unknown('command', name, COMMANDS)}", file=sys.stderr
    )
    sys.exit(2)


if __name__ == "__main__":
  main()
