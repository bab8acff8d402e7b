"""`opre poker`, its files, and the manual's tables of standard games."""

import contextlib
import pathlib
import re
import shutil
import tempfile
import types
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import pandas as pd
import pytest

import opre
from opre.core import errors
from opre.experiments.benchmarks import launches
from opre.experiments.benchmarks import peers
from opre.experiments.benchmarks import poker_results
from opre.launchers import command
from opre.launchers import poker
from opre.launchers import population
from tests import manual
from tests.launchers import desk
from tests.launchers import in_process
from tests.launchers import launches as test_launches

pytest.importorskip("pyspiel")

_RUN = desk.FIXTURES / "kuhn_v2"
_SECONDS = {"opre": 9.0, "baseline": 12.0, "baseline_cc": 7.0}
_JOB = "kuhn/opre/seed_100/result.json"
_PAGE = (manual.ROOT / "docs/equilibrium.md").read_text(encoding="utf-8")


class CommandTest(parameterized.TestCase):
  """Each launch is a stand-in, which hands over a stored run."""

  def setUp(self):
    super().setUp()
    self.root = test_launches.temporary_folder(self) / "out"
    self.started, self.failing = [], None
    for name in ("command", "outcome"):
      stand_in = getattr(self, f"_fake_{name}")
      self.enter_context(mock.patch.object(launches.Launcher, name, stand_in))
    self.enter_context(mock.patch.object(peers.Peer, "is_installed", True))

  @contextlib.contextmanager
  def _fake_command(self, arguments):
    given = command.parse("population", population.FLAGS, arguments[2:])
    agent = given["agent"]
    self.started.append(
      (agent, *(int(given[k]) for k in ("seed", "num_steps")))
    )

    def finish(what):
      if agent == self.failing:
        raise errors.RunError(what)
      return _SECONDS[agent]

    with tempfile.TemporaryDirectory() as scratch:
      shutil.copytree(_RUN, pathlib.Path(scratch, given["logdir"]))
      yield types.SimpleNamespace(finish=finish), pathlib.Path(scratch)

  def _fake_outcome(self, module, peer, game, seed, cpu_seconds):
    self.started.append((peer, seed, cpu_seconds))
    return {"steps": 5, "cpu_seconds": cpu_seconds, "nash_conv": 0.25}

  def _poker(self, *flags, status=0):
    found, printed = in_process.run(
      poker, "--game=kuhn", "--seeds=1", f"--logdir={self.root}", *flags
    )
    self.assertEqual(found, status, printed)
    return printed

  def test_nfsp_gets_the_time_of_the_slowest_and_ours_are_scored_exactly(self):
    printed = self._poker("--num_steps=1e3", "--seed=4")
    self.assertEqual(
      self.started, [*((x, 4, 1000) for x in _SECONDS), ("nfsp", 4, 12.0)]
    )
    table = pd.read_csv(self.root / "poker.csv", comment="#").set_index("agent")
    kept = self.root / "kuhn/opre/seed_4/run"
    score = opre.evaluate(
      kept, game="openspiel:kuhn_poker", episodes=2, exact=True
    )
    self.assertAlmostEqual(table.nash_conv["opre"], score.nash_conv, places=6)
    self.assertEqual(dict(table.cpu_seconds), _SECONDS | {"nfsp": 12.0})
    self.assertRegex(printed, r"\nkuhn +nfsp +0\.250 ")

  def test_a_failure_keeps_the_jobs_before_it(self):
    self.failing = "baseline_cc"
    self.assertIn("baseline_cc failed on kuhn", self._poker(status=1))
    self.failing, self.started = None, []
    self._poker()
    self.assertEqual([x[0] for x in self.started], ["baseline_cc", "nfsp"])

  def test_jobs_of_version_1_are_kept(self):
    shutil.copytree(desk.FIXTURES / "poker_v1", self.root)
    found = opre.poker(game="kuhn", seeds=1, logdir=self.root)
    self.assertEmpty(self.started)
    self.assertEqual(list(found.to_pandas().agent), [*_SECONDS, "nfsp"])
    stored = desk.read(self.root / _JOB)
    self.assertEqual(found.jobs[0].nash_conv, stored["nash_conv"])

  @parameterized.parameters(
    (None, "", ("--num_steps=5",), "at 2,000,000 steps, and not 5"),
    (None, "", ("--game=khun",), "Did you mean 'kuhn'"),
    (_JOB, "{}", (), "is damaged"),
    (_JOB, '{"format_version": 2}', (), "Upgrade opre"),
    ("poker.csv", "mine", (), "poker.csv"),
    ("kuhn/opre/seed_5/run/notes", "", ("--seed=5",), "no result beside it"),
  )
  def test_refused(self, name, text, flags, message):
    shutil.copytree(desk.FIXTURES / "poker_v1", self.root)
    if name:
      (self.root / name).parent.mkdir(parents=True, exist_ok=True)
      desk.write(self.root / name, text)
    before = desk.contents(self.root)
    self.assertIn(message, self._poker(*flags, status=2))
    self.assertEqual(desk.contents(self.root), before)

  def test_it_trains_nothing_without_nfsp(self):
    with mock.patch.object(peers.Peer, "is_installed", False):
      self.assertIn("--install_peers", self._poker(status=2))
    self.assertEmpty(self.started)


def _kept(name):
  return pd.read_csv(manual.ROOT / f"docs/results/{name}.csv", comment="#")


def _stated(first):
  """Returns the rows of the manual's tables whose first cell matches."""
  rows = re.findall(rf"^\| (`(?:{first})` \|.*) \|$", _PAGE, re.M)
  return [row.replace("`", "").split(" | ") for row in rows]


class KeptTablesTest(absltest.TestCase):
  def test_the_table_of_poker_is_made_from_the_kept_one(self):
    rows = poker_results.summary(_kept("poker").itertuples())
    self.assertLen(rows, 8)
    self.assertEqual(_stated("kuhn|leduc"), rows)

  def test_the_extended_runs_figures_are_the_kept_ones(self):
    gaps = ", ".join(f"{x:.3f}" for x in _kept("leduc_extended").nash_conv)
    self.assertIn(f"runs reach {gaps}\n", _PAGE)

  def test_the_table_of_roles_is_made_from_the_kept_one(self):
    rows = []
    for who, table in _kept("roles").groupby(["game", "role"], sort=False):
      random, *trained = table.itertuples()
      self.assertEqual(random.player, "random")
      self.assertGreater(min(x.low for x in trained), random.high)
      cells = (
        f"{x.mean:+.2f} ± {x.high - x.mean:.2f}" for x in table.itertuples()
      )
      rows.append([*who, *cells])
    self.assertLen(rows, 4)
    self.assertEqual(_stated(r"\w+_v\d"), rows)


if __name__ == "__main__":
  absltest.main()
