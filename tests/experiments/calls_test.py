"""The calls that train, as scripts and notebooks make them."""

import contextlib
import dataclasses
import importlib
import io
import os
import pathlib
import shutil
import sys
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

import opre
from opre import environments
from opre.agents import table
from opre.core import errors
from opre.core import policy
from opre.core import values
from opre.experiments import command_lines
from opre.experiments.training import graph
from opre.experiments.training import naming
from opre.runs import folder as folder_lib
from opre.runs import records
from tests.launchers import desk
from tests.launchers import launches
from tests.launchers import throws

_QUICK = {"preset": "smoke", "launch": "inline", "agent": "baseline"}
_SCRIPT = """
import opre

print("once")
seen = []
run = opre.train(preset="smoke", agent="baseline", population_size=1,
                 num_steps=1000, callback=seen.append)
print(run.config.launch, run.steps >= 1000, sorted({e.kind for e in seen}))
"""


class NamingTest(parameterized.TestCase):
  def test_objects_are_stored_by_the_names_that_load_them(self):
    named = naming.named(
      {
        "agent": table.AGENTS["baseline_cc"],
        "game": throws.Game,
        "opponents": [pathlib.Path("runs/a"), policy.RandomPolicy, "pure"],
        "init": None,
      }
    )
    self.assertEqual(
      named,
      {
        "agent": "baseline_cc",
        "game": "tests.launchers.throws:Game",
        "opponents": "runs/a,opre.core.policy:RandomPolicy,pure",
      },
    )

  def test_an_agent_is_named_by_the_module_that_defines_it(self):
    folder = launches.temporary_folder(self)
    code = "from opre.agents import table\nMINE = table.Agent()\n"
    (folder / "z_defines.py").write_text(code)
    (folder / "a_imports.py").write_text("from z_defines import MINE as OURS\n")
    self.enter_context(mock.patch.object(sys, "path", [str(folder), *sys.path]))
    agent = importlib.import_module("a_imports").OURS
    self.assertEqual(naming.name_of(agent), "z_defines:MINE")

  def test_a_game_is_its_name_and_the_rules_that_it_changes(self):
    game = environments.make("arena", max_steps=7)
    self.assertEqual(
      naming.named({"game": game}), {"game": "arena", "game.max_steps": 7}
    )

  @parameterized.parameters(
    ("agent", lambda: table.Agent()),
    ("game", lambda: lambda: None),
    ("opponents", lambda: policy.RandomPolicy(environments.make("rws").spec)),
  )
  def test_what_no_module_holds_is_refused(self, name, make):
    with self.assertRaisesRegex(errors.UserError, "cannot store .* a module"):
      opre.train(**{name: make()})


class CommandLinesTest(parameterized.TestCase):
  @parameterized.parameters(
    *([value] for value in ("a b", "1", "true", 5e-5, False, "é\n'\"")),
    ([[[9e6, 0.5]], "x", {"rock": 1.5}],),
  )
  def test_a_setting_is_read_as_it_was_written(self, value):
    line = command_lines.write("population", {"seed": 1}, {"a.b": value})
    self.assertEqual(
      command_lines.read(line), ("population", {"seed": 1, "a.b": value})
    )
    self.assertEqual(values.parse(values.text(value)), value)

  def test_the_last_word_counts_and_set_beats_a_flag(self):
    self.assertEqual(
      command_lines.read("opre x --set=a=1 --a=2 --n=1000 --n=2e3 --noreport"),
      ("x", {"a": 1, "n": 2000}),
    )


class TrainTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.cwd = launches.temporary_folder(self)
    self.enter_context(contextlib.chdir(self.cwd))

  @absltest.skipUnless(graph.has_reverb(), "It needs Reverb.")
  def test_a_script_needs_no_guard_and_hears_nothing(self):
    (self.cwd / "unguarded.py").write_text(_SCRIPT)
    launch = launches.Launch(self, [], self.cwd, "unguarded")
    self.assertEqual(launch.finish(), 0, launch.output)
    self.assertEqual(
      launch.output, "once\nlocal True ['evaluation', 'metrics']\n"
    )

  def test_a_callback_hears_each_line_once_and_can_stop_the_run(self):
    seen = []

    def stop_at(steps):
      return lambda event: seen.append(event) or event.steps >= steps

    first = opre.train(
      **_QUICK,
      game=throws.Game,
      population_size=1,
      num_steps=10**9,
      settings={"saving.metrics_seconds": 0.01, "evaluation.episodes": 0},
      callback=stop_at(1000),
    )
    self.assertBetween(first.steps, 1000, 10**6)
    second = opre.train(
      logdir=first,
      settings=dataclasses.asdict(first.config),
      callback=stop_at(first.steps + 1000),
    )
    self.assertGreaterEqual(second.steps, first.steps + 1000)
    lines = records.read(folder_lib.Folder(second).member(0).metrics)
    self.assertEqual([event.values for event in seen], lines)
    self.assertEqual(
      list(second.to_pandas("metrics").steps), [e.steps for e in seen]
    )
    game = environments.make(second.config.game)
    played = opre.tournament([second, "random"], game=game, episodes=4)
    self.assertLen(played.names, 2)


class OtherCallsTest(desk.TestCase):
  """Training is the desk's, which takes the best fixed action at once."""

  def setUp(self):
    super().setUp()
    printed = self.enter_context(contextlib.redirect_stdout(io.StringIO()))
    self.enter_context(contextlib.redirect_stderr(printed))
    self.addCleanup(lambda: self.assertEqual(printed.getvalue(), ""))
    self.run_of = _QUICK | {"game": "my_toys:Game", "num_steps": 1000}

  def test_sweep(self):
    ranked = opre.sweep(
      **self.run_of,
      grid={"opponents": ["random", desk.ROCK], "loss.value": np.ones(1)},
      seeds=[4, 7],
      episodes=4,
      settings={"evaluation": {"opponents": desk.ROCK, "episodes": 0}},
    )
    best = ranked.rows[0]
    self.assertEqual(best.returns, {4: 1, 7: 1})
    self.assertEndsWith(best.folder.partition("+")[0], "loss.value=1")
    self.assertEqual(list(ranked.to_pandas()["rank"]), [1, 2])

  def test_a_flat_agent_discovers_with_weights_of_its_own(self):
    def weights(**arguments):
      grid = {"agent": ["opre", "baseline"]}
      plan = opre.sweep(grid=grid, seeds=1, dry_run=True, **arguments).plan
      return [(j.run.loss.entropy, j.run.loss.trace_lambda) for j in plan.jobs]

    options, flat = weights()
    self.assertEqual(flat, (0.0003, 0.8))
    self.assertNotEqual(options, flat)
    self.assertEqual(weights(settings={"loss.entropy": 0.5})[1], (0.5, 0.8))
    self.assertEqual(*weights(recipe="plain"))

  def test_only_opre_mix_pg_values_mu_and_only_in_discovery(self):
    def weights(**arguments):
      grid = {"agent": ["opre", "opre_mix_pg"]}
      plan = opre.sweep(grid=grid, seeds=1, dry_run=True, **arguments).plan
      losses = [job.run.loss for job in plan.jobs]
      return [(x.behaviour_gradient, x.behaviour_value) for x in losses]

    self.assertEqual(weights(), [(1, False), (3, True)])
    self.assertEqual(weights(recipe="plain"), [(1, False)] * 2)

  def test_psro(self):
    found = opre.psro(
      **self.run_of,
      players=[desk.ROCK],
      weights=[2],
      exploitability=True,
      episodes=4,
    )
    self.assertIsNone(found.meta_game)
    self.assertEqual(list(found.to_pandas().exploitability), [1])

  def test_holdout(self):
    made = opre.holdout(
      **_QUICK, pure=1, free=1, output="holdout", settings={"seed": 3}
    )
    self.assertCountEqual(made.snapshots, made.path.iterdir())
    self.assertEqual(os.fspath(made), "./holdout")
    self.assertLen(opre.evaluate("random", made, episodes=1).by_opponent, 4)

  def test_reproduce(self):
    self.copy("reproduce_v1")
    found = opre.reproduce(
      preset="smoke", experiment="options", logdir="out", dry_run=True
    )
    stored = desk.read("out/results.json")["measurements"]
    self.assertEqual(
      list(found.to_pandas()["values"]), [each["values"] for each in stored]
    )

  def test_transfer(self):
    shutil.copytree(desk.FIXTURES / "transfer_v1", "out")
    found = opre.transfer(
      preset="smoke",
      stage="test",
      method="experts",
      logdir="out",
      settings={"max_levels": 1},
    )
    stored = desk.read("out/test/experts/zone05.act4.json")["score"]
    self.assertEqual(found.run.scores["experts"]["zone05.act4"].score, stored)
    self.assertIn(stored, list(found.to_pandas().score))

  @parameterized.parameters(
    ("holdout", {"pure": 1.5}, "pure takes a whole number"),
    ("psro", {"episodes": "many"}, "episodes takes a whole number"),
    ("sweep", {"seeds": [1, 1]}, "different seeds"),
    ("train", {"agnet": "opre"}, "Did you mean 'agent'"),
    ("reproduce", {"agent": "opre"}, "cannot be set"),
    ("benchmark", {"only": "gamse"}, "Did you mean 'games'"),
  )
  def test_a_bad_argument_is_named(self, name, arguments, message):
    with self.assertRaisesRegex(errors.UserError, message):
      getattr(opre, name)(**arguments)


if __name__ == "__main__":
  absltest.main()
