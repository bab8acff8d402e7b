"""Each mistake gives a short message, before TensorFlow loads."""

import contextlib
import io
import os
import shlex
import sys
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

from opre.core import policy
from opre.core import presets
from opre.experiments.training import checks
from opre.experiments.training import graph
from opre.launchers import cli
from opre.runs import folder as folder_lib
from tests.launchers import launches

_OWN = "tests.launchers.mistakes_test"
_FILES = {
  "file": "",
  "typo.toml": "[loss]\ndiscont = 0.9",
  "range.toml": "[loss]\ndiscount = 2",
  "type.toml": "population_size = 'two'",
  "agent.toml": "agent = 'oper'",
  "preset.toml": "preset = 'smok'",
  "rule.toml": "[game]\nmax_step = 3",
  "broken.toml": "seed = ",
}
_POPULATION = (
  ("--agent=oper", "Did you mean 'opre'.*baseline_aux"),
  ("--game=rsw", "Unknown game.*rws_lab2d, arena"),
  ("--game=nowhere:Game", "Cannot import 'nowhere'"),
  ("--preset=large", "smoke, laptop, paper"),
  ("--launch=slurm", "launch: .*'local', 'inline' or 'ray'"),
  ("--set loss.discont=1", "Did you mean 'loss.discount'"),
  ("--set game.max_steps=0", "game.max_steps"),
  ("--set loss", "name=value"),
  ("--population_size=0", "population_size: .*greater than or equal to 1"),
  ("--num_steps=many", "num_steps"),
  ("--seed=-1", "seed"),
  ("--opponents=nobody", "Unknown rws player 'nobody'"),
  ("--set evaluation.opponents=nobody", "Unknown rws player 'nobody'"),
  ("--agnet=opre", "Did you mean '--agent'"),
  ("--agent", "--agent"),
  ("opre", "--name=value"),
  ("--logdir=file/run", "Cannot write file/run"),
  ("--logdir=file", "Cannot write file"),
  ("--logdir=taken --seed=1", "seed is 0 there and 1 here"),
  ("--config=absent.toml", "absent.toml.*No such file"),
  ("--config=~nobody_at_all/a.toml", "No such file"),
  ("--config=.", "Is a directory"),
  ("--config=/dev/zero", "1 MB limit"),
  ("--config=broken.toml", "broken.toml as TOML"),
  ("--config=typo.toml", "typo.toml: .*Did you mean 'loss.discount'"),
  ("--config=range.toml", "range.toml: .*loss.discount"),
  ("--config=type.toml", "type.toml: .*population_size"),
  ("--config=agent.toml", "agent.toml: Unknown agent"),
  ("--config=preset.toml", "preset.toml.*Did you mean 'smoke'"),
  ("--config=rule.toml", "rule.toml: .*'game.max_steps'"),
  ("--set network.lstm=65536", "weights take .* GB"),
  ("--set acting.batches=65536 --population_size=256", "GB of memory"),
  ("--set learner.unroll_length=65536 --set learner.batch_size=65536", " GB"),
)
_OTHERS = (
  ("holdout --pure=0", "--pure"),
  ("holdout --population_size=3", "Unknown flag"),
  ("holdout --agent=oper", "Unknown agent"),
  ("holdout --logdir=file/run", "Cannot write"),
  ("evaluate", "Name a player"),
  ("evaluate --player=typo.toml", "not a snapshot"),
  ("evaluate --player=taken", "no snapshots"),
  ("evaluate --player=random --opponents=,", "Name a player"),
  ("evaluate --player=random --episodes=0", "--episodes"),
  ("evaluate --player=random --opponents=random --output=.", "is a folder"),
)
_ALL = (*((f"population {a}", b) for a, b in _POPULATION), *_OTHERS)


class Raising(policy.RandomPolicy):
  def step(self, observation, first, state, rng):
    return observation["veiw"]


def _run(line):
  """Returns the exit code and the error output of `opre LINE`."""
  errors = io.StringIO()
  with (
    mock.patch.object(sys, "argv", ["opre", *shlex.split(line)]),
    mock.patch.object(sys, "path", list(sys.path)),
    contextlib.redirect_stdout(io.StringIO()),
    contextlib.redirect_stderr(errors),
  ):
    try:
      cli.main()
    except SystemExit as end:
      return end.code, errors.getvalue()
  raise AssertionError("A command must exit.")


class MistakesTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.cwd = launches.temporary_folder(self)
    self.enter_context(contextlib.chdir(self.cwd))
    for name, text in _FILES.items():
      (self.cwd / name).write_text(text)
    with folder_lib.Folder("taken").claim(presets.start("laptop")):
      pass
    started = AssertionError("It began to train.")
    self.enter_context(mock.patch.object(graph, "build", side_effect=started))

  def _check(self, line, message, code=2):
    found, text = _run(line)
    self.assertRegex(text, f"^Error: .*{message}")
    self.assertLessEqual(len(text.splitlines()), 2)
    self.assertEqual(found, code)
    self.assertFalse((self.cwd / "runs").exists())

  @parameterized.parameters(*_ALL)
  def test_the_message(self, line, message):
    self._check(line, message)

  def test_none_of_them_loads_tensorflow(self):
    script = (
      f"import sys\nfrom {_OWN} import _ALL, _run\n"
      "codes = {_run(line)[0] for line, _ in _ALL}\n"
      "print(codes, 'tensorflow' in sys.modules)"
    )
    (self.cwd / "every_mistake.py").write_text(script)
    launch = launches.Launch(self, [], self.cwd, "every_mistake")
    launch.finish()
    self.assertEqual(launch.output, "{2} False\n")

  def test_a_newer_python(self):
    newer = mock.Mock(wraps=sys, version_info=(3, 13, 0))
    with mock.patch.object(checks, "sys", newer):
      self._check("population", "Python 3.11; this is 3.13")

  @absltest.skipUnless(graph.has_reverb(), "Without it every run is inline.")
  def test_back_ends(self):
    with launches.hidden("ray"):
      self._check("population --launch=ray", "--extra ray")
    with mock.patch.dict(os.environ, OPRE_PATIENCE_SECONDS="soon"):
      self._check("population", "OPRE_PATIENCE_SECONDS")

  def test_a_policy_that_raises(self):
    line = f"evaluate --player={_OWN}:Raising --opponents=random --episodes=2"
    self._check(line, r"mistakes_test.py, line \d+, in step .*'veiw'", code=1)
    with (
      mock.patch.dict(os.environ, OPRE_TRACEBACK="1"),
      self.assertRaises(KeyError),
    ):
      _run(line)


if __name__ == "__main__":
  absltest.main()
