"""The `discovery` recipe, through the real actors, Reverb and learner."""

import json
import shutil
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.agents import players
from opre.agents import recipe
from opre.analysis import habits
from opre.core import presets
from opre.core import stages
from opre.launchers import population
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from opre.runs import records
from opre.runs import snapshots
from tests import manual
from tests.launchers import in_process
from tests.launchers import launches
from tests.launchers import tokens

_TOKENS, _CARDS = (f"{tokens.__name__}:{name}" for name in ("Tokens", "Cards"))
_SMALL = (
  "--population_size=1",
  "--launch=inline",
  "--noreport",
  "--seed=3",
  "--set=network.torso=[16]",
  "--set=network.lstm=16",
  "--set=network.option_units=8",
  "--set=learner.unroll_length=10",
  "--set=learner.batch_size=12",
  "--set=learner.xla=false",
  "--set=acting.batches=1",
  "--set=discovery.max_share=0.5",
  "--set=discovery.quirk_share=0.4",
  "--set=evaluation.episodes=0",
  "--set=saving.metrics_seconds=0.05",
)


def _favourites(path, spec):
  """Returns each option's likeliest first action, and its probability."""
  forward = players.load(str(path), spec)[0].policy.forward
  start = {"hand": np.ones((1, 3), np.int32), "seen": np.array([3], np.int32)}
  logits, _ = forward(
    start, np.array([-1], np.int32), np.array([True]), forward.initial_state(1)
  )
  odds = np.exp(logits.eta[0])
  return odds.argmax(axis=1), odds.max(axis=1) / odds.sum(axis=1)


class _Case(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.path = launches.temporary_folder(self)

  def train(self, name, *arguments, status=0):
    code, self.printed = in_process.run(
      population, f"--logdir={self.path / name}", *arguments
    )
    self.assertEqual(code, status, self.printed)
    return folder_lib.Folder(self.path / name)

  def stages(self, member):
    lines = records.read(member.metrics)
    found = [line["stage"] for line in lines]
    self.assertEqual(found, sorted(found))
    return list(dict.fromkeys(found))


class DiscoveryTest(_Case):
  @mock.patch.object(recipe, "_PATIENCE", 200)  # This game is learned sooner.
  def test_options_part_and_the_agent_learns_to_answer_them(self):
    # Rounding differs between CPUs, and some starts take 80,000 steps to gain.
    flags = *_SMALL, f"--game={_TOKENS}", "--set=discovery.max_share=0.25"
    run = self.train("run", *flags, "--num_steps=110000")
    member = run.member(0)
    self.assertEqual(run.config().recipe, "discovery")
    self.assertEqual(self.stages(member), list(stages.Stage))
    lines = records.read(member.metrics)
    discovering = [line for line in lines if not line["stage"]]
    # Its measure ended the stage, and not the budget.
    self.assertLess(discovering[-1]["steps"], 0.225 * 110000)
    self.assertLess(np.mean([x["distinctness"] for x in discovering[:1]]), 0.1)
    self.assertGreater(discovering[-1]["distinctness"], 0.4)
    spec = environments.make(_TOKENS).spec
    actions, chances = _favourites(member.discovered, spec)
    self.assertCountEqual(actions, range(3))
    self.assertGreater(chances.min(), 0.9)
    late = [line["episode_return"] for line in lines if line["steps"] > 95000]
    self.assertGreater(np.mean(late), 0.08)  # Blind play earns 0.

    with self.subTest("a lost checkpoint costs neither stage nor options"):
      before = member.discovered.read_bytes()
      member.checkpoint.unlink()
      self.train("run", *flags, "--num_steps=110500")
      self.assertEqual(records.last(member.metrics)["stage"], 1)
      self.assertEqual(member.discovered.read_bytes(), before)
      np.testing.assert_array_equal(
        checkpoints.load(member)["discovery/network/eta/w"],
        snapshots.load(member.discovered).weights["eta/w"],
      )

  def test_it_gives_up_where_a_player_cannot_move_its_hand(self):
    run = self.train("run", *_SMALL, f"--game={_CARDS}", "--num_steps=42000")
    member = run.member(0)
    self.assertEqual(self.stages(member), list(stages.Stage))
    discovering = [x for x in records.read(member.metrics) if not x["stage"]]
    self.assertLess(discovering[-1]["steps"], 0.49 * 42000)
    self.assertFalse(member.discovered.exists())
    self.assertIn(habits.NOTHING_FOUND, self.printed)

  def test_a_flat_agent_gets_the_partners_within_its_own_budget(self):
    run = self.train(
      "run",
      *_SMALL,
      f"--game={_TOKENS}",
      "--agent=baseline_cc",
      "--population_size=2",
      "--launch=local",
      "--num_steps=25000",
    )
    for member in run.members():
      self.assertEqual(self.stages(member), list(stages.Stage))
      self.assertTrue(snapshots.load(member.discovered).header.heads.options)
      last = snapshots.load(member.snapshot(member.snapshot_steps()[-1])).header
      self.assertEqual((last.agent, last.heads.options), ("baseline_cc", False))
      self.assertBetween(last.steps, 25000, 25200)


class StartTest(_Case):
  def test_only_laptop_self_play_discovers_unasked(self):
    for preset in presets.PRESETS:
      for self_play in (True, False):
        self.assertEqual(
          presets.start(preset, self_play).recipe == "discovery",
          preset == "laptop" and self_play,
        )

  @parameterized.parameters(
    ("laptop_v1", "plain"), ("paper_v1", "plain"), ("run_v2", "discovery")
  )
  def test_a_stored_run_resumes_with_its_own_settings(self, fixture, recipe):
    shutil.copytree(manual.ROOT / "tests/fixtures" / fixture, self.path / "run")
    before = json.loads((self.path / "run/config.json").read_text())
    command = (self.path / "run/command.txt").read_text().split()
    run = self.train("run", *command, "--num_steps=2000", "--noreport")
    after = json.loads((run.path / "config.json").read_text())
    for name in before.keys() - {"format_version", "starts", "num_steps"}:
      if isinstance(before[name], dict):
        self.assertDictContainsSubset(before[name], after[name])
      else:
        self.assertEqual(before[name], after[name])
    self.assertEqual(after["recipe"], recipe)
    self.assertIn("Resuming from", self.printed)

  def test_init_brings_its_agent_network_and_weights(self):
    run = self.train(
      "run",
      "--preset=smoke",
      "--launch=inline",
      "--num_steps=1",
      "--opponents=random",
      "--set=evaluation.episodes=0",
      "--init=pretrained/opre_mix_pg",
    )
    spec = environments.make("rws").spec
    (given,) = players.trained("pretrained/opre_mix_pg", spec)
    self.assertEqual(run.config().agent, "opre_mix_pg")
    for member in run.members():
      start = snapshots.load(member.snapshot(0))
      self.assertEqual(start.fingerprint(), given.fingerprint())

  @parameterized.parameters(
    (["--init=random"], "has no weights to start from"),
    (["--init=pretrained/opre", "--agent=baseline"], "Pass --agent=opre"),
    (["--init=pretrained/opre", "--set=network.lstm=8"], "network.lstm is 64"),
    (["--recipe=discovery", "--opponents=pure"], "finds its own opponents"),
    (["--recipe=quick"], "'discovery' or 'equilibrium'"),
  )
  def test_what_cannot_work_is_refused_by_name(self, arguments, message):
    run = self.train("run", *arguments, status=2)
    self.assertIn(message, self.printed)
    self.assertFalse(run.path.exists())


if __name__ == "__main__":
  absltest.main()
