"""Who gets the `equilibrium` recipe, and every command on a run of poker."""

import json
import shutil

from absl.testing import absltest
from absl.testing import parameterized
import pytest

import opre
from opre import environments
from opre.agents import players
from opre.core import presets
from opre.core import settings
from opre.experiments.training import progress
from opre.experiments.training import run_settings
from opre.experiments.training import yardsticks
from opre.launchers import population
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from opre.runs import records
from opre.runs import versioned
from tests import manual
from tests.environments.external import relay
from tests.launchers import in_process
from tests.launchers import launches
from tests.launchers import tokens

pytest.importorskip("pyspiel")

_KUHN = "openspiel:kuhn_poker"
_STORED = manual.ROOT / "tests/fixtures/kuhn_v2"


class DefaultsTest(parameterized.TestCase):
  @parameterized.parameters(
    (_KUHN, (), "equilibrium"),
    (relay.NAME, (), "equilibrium"),
    ("mpe2.simple_adversary_v3:parallel_env", (), "equilibrium"),
    (f"{tokens.__name__}:Tokens", (), "discovery"),
    ("openspiel:catch", (), "plain"),
    (_KUHN, ("--recipe=discovery",), "discovery"),
    (_KUHN, ("--opponents=random",), "plain"),
    (_KUHN, ("--preset=smoke",), "plain"),
  )
  def test_the_recipe_follows_the_game(self, game, flags, recipe):
    self.assertEqual(launches.settings(f"--game={game}", *flags).recipe, recipe)

  @parameterized.parameters("rws", "rws_lab2d", "arena")
  def test_our_own_games_keep_the_preset(self, game):
    self.assertEqual(
      launches.settings(f"--game={game}", "--num_steps=1e5"),
      settings.updated(
        presets.start("laptop", recipe="discovery"),
        {"game": game, "num_steps": 100_000},
      ),
    )

  def test_a_short_run_gets_smaller_batches_unless_told(self):
    def size(*flags):
      return launches.settings(f"--game={_KUHN}", *flags).learner.batch_size

    sizes = [size(f"--num_steps={n}") for n in (1e3, 8e5, 1e7)]
    self.assertEqual(sizes, [24, 50, 96])
    self.assertEqual(size("--num_steps=1e3", "--set=learner.batch_size=7"), 7)

  @parameterized.parameters("plain", "discovery", "equilibrium")
  def test_a_longer_run_keeps_the_settings_that_it_began_with(self, recipe):
    path, game = launches.temporary_folder(self), f"--game={relay.NAME}"
    began = launches.settings(game, f"--recipe={recipe}", "--num_steps=1e5")
    stored = settings.to_json(began) | {"starts": 1}
    if recipe != "equilibrium":  # As it was written before that recipe.
      del stored["equilibrium"]
    versioned.write(path / "config.json", 2, stored)
    asked = run_settings.asked(None, {"game": relay.NAME, "num_steps": 10**7})
    self.assertEqual(
      run_settings.load(asked, run_settings.begun([path])),
      settings.updated(began, {"num_steps": 10**7}),
    )


class PokerRunTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.path = launches.temporary_folder(self)
    self.folder = folder_lib.Folder(shutil.copytree(_STORED, self.path / "run"))
    self.member = self.folder.member(0)

  def test_it_resumes_with_its_anchor_and_shows_its_nash_conv(self):
    before = checkpoints.load(self.member)["anchor/moves"]
    status, printed = in_process.run(
      population,
      *(_STORED / "command.txt").read_text().split(),
      *(f"--logdir={self.folder.path}", "--num_steps=1900", "--noreport"),
    )
    self.assertEqual(status, 0, printed)
    self.assertIn("Resuming from", printed)
    self.assertGreater(
      checkpoints.load(self.member)["anchor/moves"][0], before[0]
    )
    score = opre.evaluate(self.folder.path, game=_KUHN, episodes=2, exact=True)
    last = records.last(self.member.evaluation)
    self.assertGreaterEqual(last["steps"], 1900)
    self.assertEqual(last["nash_conv"], score.nash_conv)
    self.assertEqual(last["past"]["steps"], 768)
    self.assertIn(f"NashConv {score.nash_conv:.3f}", printed)
    self.assertIn("--opponents=random --exact", printed)

  def test_without_an_exact_score_the_display_has_its_past(self):
    run = settings.updated(
      self.folder.config(), {"evaluation.hold_option": True}
    )
    game = environments.make(_KUHN)
    (player,) = players.load(self.folder.path, game.spec)
    found = yardsticks.Yardsticks(run, game).measure(player, self.member, 0)
    self.assertEqual(list(found), ["past"])
    records.append(self.member.evaluation, {"steps": 9999, **found})
    self.assertRegex(
      progress.yardstick(run, self.member),
      r"^[+-]\d\.\d\d \+-\d\.\d\d against itself at 768$",
    )

  def test_our_own_games_have_no_such_yardsticks(self):
    game = environments.make("rws")
    (player,) = players.load("pretrained/opre", game.spec)
    sticks = yardsticks.Yardsticks(presets.start("laptop"), game)
    self.assertEmpty(sticks.measure(player, self.member, 0))

  def test_tournament_analyse_and_report(self):
    run = self.folder.path
    table = opre.tournament(
      [run, "random"], game=_KUHN, episodes=20, output=run / "table", workers=1
    )
    self.assertLen(table.names, 2)
    opre.analyse(run, game=_KUHN, episodes=8, output=run / "analysis")
    stored = json.loads((run / "analysis/options.json").read_text())
    (trace,) = stored["traces"]
    self.assertBetween(len(trace["p"]), 1, 2)  # Its own turns alone.
    self.assertLen(trace["q"], len(trace["p"]))
    page = opre.report(run).path.read_text()
    gap = records.last(self.member.evaluation)["nash_conv"]
    for text in ("NashConv", f"{gap:.3f}", "own past", "from the anchor"):
      self.assertIn(text, page)

  def test_psro_finds_less_than_the_exact_best_response(self):
    found = opre.psro(
      players=self.folder.path,
      game=_KUHN,
      iterations=1,
      preset="smoke",
      launch="inline",
      num_steps=30_000,
      episodes=4000,
      logdir=self.path / "psro",
      settings={"learner.learning_rate": 0.02, "evaluation.episodes": 0},
    )
    low, _ = found.iterations[0].estimate.exploitability_ci95
    gap = records.last(self.member.evaluation)["nash_conv"]
    self.assertBetween(low, 0.15, gap / 2)  # NashConv adds up both seats.


if __name__ == "__main__":
  absltest.main()
