"""Random sequences of commands over one folder, with inputs changed between."""

import collections
import pathlib
import shutil
from typing import NamedTuple

from absl.testing import absltest
import hypothesis
from hypothesis import strategies as st

from opre.analysis import results
from opre.runs import snapshots
from tests.launchers import desk

_RULE = "--set=game.prize=prize.txt"
_PLAYERS = st.sampled_from([desk.TOLD, "run"])
_STEPS = st.sampled_from(["--num_steps=1000", "--num_steps=5000"])
_USERS_FILES = ("notes.txt", "b/payoffs.csv", "b/sweep.csv", "b/psro.json")


class _Command(NamedTuple):
  name: str
  flags: tuple[str, ...]
  output: str

  def to(self, output):
    flag = "output" if self.name in ("evaluate", "tournament") else "logdir"
    return (self.name, *self.flags, _RULE, f"--{flag}={output}")

  def scores(self, output):
    """Returns the numbers that the command has left in `output`."""
    if self.name == "tournament":
      return results.read(output).table.payoffs.tolist()
    if self.name == "psro":
      found = desk.read(f"{output}/psro.json")["iterations"]
      return [(each["mixture"], each["estimate"]) for each in found]
    if self.name == "sweep":
      ranking = desk.read(f"{output}/sweep.json")["ranking"]
      return [(row["returns"], row["steps"]) for row in ranking]
    if self.name == "evaluate":
      return desk.read(output)["mean_return"]
    (member,) = pathlib.Path(output, "members").iterdir()
    newest = max(member.glob("snapshots/*.npz"))
    return snapshots.load(newest).fingerprint()


def _commands(name, fixed, *drawn, outputs):
  flags = st.tuples(*map(st.just, fixed), *drawn)
  return st.builds(_Command, st.just(name), flags, st.sampled_from(outputs))


_COMMANDS = st.one_of(
  _commands(
    "tournament",
    (desk.GAME, "--episodes=4", "--bootstrap=0", "--workers=1"),
    st.sampled_from([desk.TOLD, f"{desk.TOLD},run"]).map(
      f"--players={desk.ROCK},{{}}".format
    ),
    outputs=["a", "a", "run", "b", "run/members"],
  ),
  _commands(
    "psro",
    (*desk.TRAINING, "--exploitability", "--episodes=4"),
    _PLAYERS.map("--players={}".format),
    _STEPS,
    outputs=["a", "c", "c", "b", "run"],
  ),
  _commands(
    "sweep",
    (*desk.TRAINING, "--seeds=1", "--episodes=4"),
    st.sampled_from(["self", "run"]).map("--opponents={}".format),
    _PLAYERS.map("--set=evaluation.opponents={}".format),
    _STEPS,
    outputs=["a", "c", "c", "b", "run/scores"],
  ),
  _commands(
    "population",
    (*desk.TRAINING, f"--opponents={desk.TOLD}"),
    _STEPS,
    outputs=["run", "d"],
  ),
  _commands(
    "evaluate",
    (desk.GAME, "--player=run", f"--opponents={desk.TOLD}", "--episodes=2"),
    outputs=[
      "score.json",
      "notes.txt",
      "a/nash.json",
      "run/config.json",
      "run/inputs.json",
      "run/members/0/checkpoint.npz",
    ],
  ),
)
_CHANGES = st.tuples(
  st.sampled_from(["nothing", "move.txt", "prize.txt", "TURN", "STAKE", "run"]),
  st.sampled_from([1, 2]),
)
# Each step is a command, a change, and the same command again.
_SEQUENCES = st.lists(st.tuples(_COMMANDS, _CHANGES), min_size=8, max_size=8)


class SequencesTest(desk.TestCase):
  def test_every_score_is_fresh_or_refused_and_no_other_file_is_harmed(self):
    self.seen = collections.Counter()

    @hypothesis.settings(
      max_examples=12,
      derandomize=True,
      database=None,
      phases=[hypothesis.Phase.generate],  # Shrinking would take minutes.
      deadline=None,
      suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(_SEQUENCES)
    def run(sequence):
      with self.new_folder():
        self.owners = {}
        pathlib.Path("b").mkdir()
        for name in (*_USERS_FILES, "prize.txt"):
          desk.write(name, 1)
        self.change("run", 0)
        for command, change in sequence:
          self.check(command)
          self.change(*change)
          self.check(command)

    run()
    for name in ("tournament", "psro", "sweep", "population", "evaluate"):
      for outcome in ("done", "reused", "refused"):
        self.assertGreater(self.seen[name, outcome], 0, self.seen)

  def change(self, what, value):
    if what == "run":  # It is trained anew, against another opponent.
      shutil.rmtree("run", ignore_errors=True)
      desk.write("move.txt", value)
      flags = (*desk.TRAINING, _RULE, f"--opponents={desk.TOLD}")
      self.opre("population", *flags, "--logdir=run")
      self.owners |= dict.fromkeys(desk.contents("run"), "population")
    elif what.isupper():
      desk.edit(**{what: value})
    elif what != "nothing":
      desk.write(what, value)

  def check(self, command):
    before = desk.contents()
    status, printed = self.attempt(*command.to(command.output))
    after = desk.contents()
    for path in before:
      if after.get(path) != before[path]:
        self.assertEqual(self.owners.get(path), command.name, path)
    self.owners |= dict.fromkeys(after.keys() - before.keys(), command.name)
    if status:
      self.assertEqual(status, 2, printed)
      self.assertEqual(after, before, printed)
      self.seen[command.name, "refused"] += 1
      return
    self.seen[command.name, "reused" if after == before else "done"] += 1
    self.opre(*command.to("fresh/out"))
    self.assertEqual(
      command.scores(command.output), command.scores("fresh/out"), printed
    )
    shutil.rmtree("fresh")


if __name__ == "__main__":
  absltest.main()
