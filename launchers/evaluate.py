"""Scores one player against opponents."""

if not __package__:
  import _checkout  # noqa: F401

from absl import flags

from opre.launchers import command


def define_flags(values: flags.FlagValues) -> None:
  flags.DEFINE_string("player", None, "Who is scored.", flag_values=values)


def main(values: flags.FlagValues) -> None:
  raise NotImplementedError


if __name__ == "__main__":
  command.run("evaluate", __doc__, define_flags, main)
