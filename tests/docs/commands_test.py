"""Every command in the manual has only flags that exist."""

import importlib
import re
import shlex

from absl.testing import absltest
from absl.testing import parameterized

from opre.core import commands as commands_lib
from opre.launchers import command
from tests import manual

_NAMES = "|".join(commands_lib.COMMANDS)
_COMMAND = re.compile(rf"(?:opre |launchers/)({_NAMES})(?:\.py)?( .*)?$", re.M)


def commands(text):
  """Yields the name and the arguments of each command in a page."""
  blocks = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S))
  spans = re.findall(r"`(opre [^`]*)`", text.replace("\n", " "))
  lines = "\n".join([blocks.replace("\\\n", " "), *spans])
  for name, rest in _COMMAND.findall(lines):
    typed = shlex.split(
      rest.replace("$SLURM_ARRAY_TASK_ID", "0"), comments=True
    )
    if "..." not in typed:
      yield name, typed


class CommandsTest(parameterized.TestCase):
  @parameterized.parameters(*commands_lib.COMMANDS)
  def test_the_manuals_commands_parse(self, name):
    launcher = importlib.import_module(f"opre.launchers.{name}")
    pages = [manual.ROOT / "README.md", *manual.ROOT.glob("docs/*.md")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    found = [typed for each, typed in commands(text) if each == name and typed]
    self.assertNotEmpty(found)
    for typed in found:
      with self.subTest(shlex.join(typed)):
        command.parse(name, launcher.FLAGS, typed)


if __name__ == "__main__":
  absltest.main()
