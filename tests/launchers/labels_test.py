"""Every score says what it was measured on."""

import json
import os
import pathlib

from absl.testing import absltest
from absl.testing import parameterized
from PIL import Image

from opre import environments
from opre.agents import players
from opre.analysis import option_profiles
from opre.core import labels
from opre.experiments.training import summary
from opre.launchers import analyse
from opre.launchers import evaluate
from opre.launchers import holdout
from opre.launchers import play
from opre.launchers import population
from opre.reports import comparisons
from opre.reports import sections
from opre.reports import sources
from opre.runs import records
from opre.runs import snapshots
from tests.launchers import stored_run
from tests.opre.reports import made_up

_SHORT = "--set=game.max_steps=20"
_PLAYER = "Player: run/members/0, at 4,150 steps"


class _Case(stored_run.Case):
  def score(self, *arguments):
    """Returns what `evaluate` prints and what it writes."""
    printed = self.succeed(
      evaluate, "--episodes=2", "--output=s.json", *arguments
    )
    return printed, json.loads(pathlib.Path("s.json").read_text())


class RulesTest(_Case):
  @parameterized.parameters(evaluate, analyse, play)
  def test_a_shifted_view_is_refused(self, module):
    self.assert_refused(
      "trained with game.view_left=1, game.view_right=2, and would misread",
      module,
      "--player=pretrained/opre",
      "--opponents=pure",
      "--set=game.view_left=2",
      "--set=game.view_right=1",
    )

  def test_a_changed_payoff_is_named_with_the_one_trained_on(self):
    stock = environments.make("rws").spec.rules["payoff"]
    payoff = [[-entry for entry in row] for row in stock]
    printed, score = self.score(
      "--player=random", "--opponents=pure", f"--set=game.payoff={payoff}"
    )
    self.assertIn("v1, changed to payoff=[[-0.0,100.0,-100.0],", printed)
    self.assertRegex(
      printed, r"12 players of holdout v1, at 3,0.* trained with payoff=\[\[0"
    )
    self.assertEqual(score["label"]["changed_rules"], {"payoff": payoff})
    for opponent in score["label"]["opponents"]:
      self.assertEqual(opponent["trained_with"], {"payoff": stock})

  def test_a_player_trained_on_other_rules_is_named_under_stock_rules(self):
    printed, score = self.score("--player=run", "--opponents=random")
    self.assertIn("Game: rws rules v1, stock rules\n", printed)
    self.assertIn(f"{_PLAYER}, trained with max_steps=20\n", printed)
    (player,) = score["label"]["players"]
    self.assertEqual(player["trained_with"], {"max_steps": 20})

  def test_long_rules_that_begin_alike_get_other_labels(self):
    stock = environments.make("rws").spec.rules["map"]
    maps = ["#".join(stock.rsplit(".", count)) for count in (1, 2)]
    specs = [environments.make("rws", map=each).spec for each in maps]
    first, second = (labels.make(spec).text() for spec in specs)
    self.assertNotEqual(first, second)
    self.assertLess(len(first), 100)

  def test_an_argument_that_was_left_out_differs_too(self):
    self.assertEqual(
      labels.differing({"a": 1, "b": 2}, {"b": 2, "c": 3}), {"a": 1, "c": None}
    )


class OpponentsTest(_Case):
  def test_a_set_of_ones_own_goes_by_its_path(self):
    printed = self.succeed(holdout, *self.trained_set(), "--output=holdout")
    self.assertIn("--opponents=./holdout\n", printed)
    match = ("--player=random", _SHORT)
    for flags in ([], ["--opponents=holdout"]):
      self.assert_refused("'holdout' is ambiguous", evaluate, *match, *flags)
    printed, score = self.score(*match, "--opponents=./holdout")
    self.assertIn("Opponents: 3 players of ./holdout (version 1)", printed)
    self.assertEqual(score["opponents_version"], {"./holdout": 1})
    printed, score = self.score(*match, "--opponents=shipped/holdout")
    self.assertIn("Opponents: 14 players of holdout v1", printed)
    self.assertEqual(score["opponents_version"], {"holdout": 1})

  def test_training_does_not_take_an_ambiguous_set_for_a_missing_one(self):
    os.rename("run", "validation")
    self.assert_refused("is ambiguous", population, "--preset=smoke")

  def test_a_folder_without_players_makes_no_name_ambiguous(self):
    os.mkdir("validation")
    self.assertLen(players.load("validation", environments.make("rws").spec), 6)

  def test_a_game_without_shipped_sets_is_played_against_random(self):
    flags = ("--player=random", "--game=rws_lab2d", _SHORT)
    printed, _ = self.score(*flags)
    self.assertIn("Opponents: random\n", printed)
    self.assert_refused("Unknown", evaluate, *flags, "--opponents=holdout")

  def test_a_folder_of_runs_is_told_from_an_untrained_run(self):
    os.renames("run", "sweep/agent=opre/seed_0")
    self.assert_refused(
      "holds 1. Name one or more of them, such as sweep/agent=opre/seed_0",
      evaluate,
      "--player=sweep/agent=opre",
    )

  def test_a_report_never_averages_over_other_opponents_of_one_name(self):
    for seed, digest in enumerate("aab"):
      folder = made_up.run(pathlib.Path(f"many/{seed}"), [[0]], seed=seed)
      met = {"name": "mine", "source": "mine", "fingerprint": digest}
      label = {"game": "rws", "rules_version": 1, "changed_rules": {}}
      label |= {"players": [], "opponents": [met]}
      records.append(folder.member(0).evaluation, {"steps": 1, "label": label})
    found = comparisons.compare(sources.find([pathlib.Path("many")]).runs)
    seeds = [[run.config.seed for run in c.groups[0].runs] for c in found]
    self.assertEqual(seeds, [[0, 1], [2]])
    self.assertIn("Opponents: mine.", found[0].description)


class WeightsTest(_Case):
  def test_after_a_kill_the_checkpoint_plays(self):
    last = snapshots.load(self.member.snapshot(stored_run.STEPS))
    for steps in self.member.snapshot_steps()[1:]:
      self.member.snapshot(steps).unlink()
    printed, score = self.score("--player=run", "--opponents=self", _SHORT)
    self.assertIn(f"{_PLAYER}\n", printed)
    (player,) = score["label"]["players"]
    self.assertEqual(player["fingerprint"], last.fingerprint())

  def test_a_truncated_checkpoint_leaves_the_last_snapshot_to_play(self):
    self.member.snapshot(stored_run.STEPS).unlink()
    os.truncate(self.member.checkpoint, 1000)
    printed, _ = self.score("--player=run", "--opponents=self", _SHORT)
    self.assertIn("Player: run/members/0, at 2,328 steps\n", printed)

  def test_a_runs_summary_gives_the_steps_that_were_scored(self):
    records.cut(self.member.evaluation, 3000)
    text = summary.text(self.folder, 1)
    self.assertIn("after 2,328 steps", text)
    self.assertIn("changed to max_steps=20", text)


class CommandsTest(_Case):
  def test_an_analysis_and_its_report_carry_the_label(self):
    flags = ("--opponents=random", "--episodes=2", "--traces=0", _SHORT)
    self.assertIn(_PLAYER, self.succeed(analyse, "--player=run", *flags))
    label = option_profiles.read("run/analysis").label
    self.assertEqual(label.changed_rules, {"max_steps": 20})
    (draw,) = sections.plan(sources.find([pathlib.Path("run/analysis")]), [])
    self.assertIn(_PLAYER, draw().description)

  def test_a_recording_carries_the_label(self):
    printed = self.succeed(play, "--player=run", "--output=a.gif", _SHORT)
    self.assertIn(_PLAYER, printed)
    with Image.open("a.gif") as picture:
      self.assertIn(_PLAYER, picture.info["comment"].decode())

  def test_a_rates_interval_is_shown_by_its_ends(self):
    printed, _ = self.score(
      "--player=random",
      "--opponents=random",
      "--episodes=8",
      "--set=game.max_steps=1",
    )
    self.assertRegex(printed, r"overall .* 100.0 \[67.6, 100.0\]")


if __name__ == "__main__":
  absltest.main()
