"""`opre scorecard`, as the manual shows it."""

import contextlib
import dataclasses
import json
import os
import pathlib
import re
import runpy
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

import opre
from opre import environments
from opre.agents import players
from opre.analysis import scorecards
from opre.core import errors
from opre.core import policy
from opre.experiments.suite import anchors
from opre.experiments.suite import families
from opre.launchers import scorecard
from tests import manual
from tests.launchers import in_process
from tests.launchers import launches
from tests.launchers import own_policy

_SPEC = environments.make("rws").spec
_FIXTURE = manual.ROOT / "tests/fixtures/scorecard_v1.json"
_LEADERBOARD = runpy.run_path(str(manual.ROOT / "tools/leaderboard.py"))


def _only(family, **changes):
  """Leaves the suite one family, whose scale has these changes."""
  whole = anchors.shipped_with(_SPEC, families.Side.SUITE)
  kept = {family: dataclasses.replace(whole.families[family], **changes)}
  part = dataclasses.replace(whole, families=kept)
  return mock.patch.object(anchors, "shipped_with", return_value=part)


def _svg(card):
  return card.figure().content["svg"].decode()


class ScorecardTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.enter_context(contextlib.chdir(launches.temporary_folder(self)))

  def test_the_manuals_policy_is_scored_without_tensorflow(self):
    result = own_policy.run("docs/scorecard.md", "--episodes=24")
    self.assertEqual(result.returncode, 0, result.stderr)
    self.assertCountEqual(
      os.listdir("card"),
      [f"scorecard.{end}" for end in ("json", "tex", "svg", "pdf", "csv")],
    )
    card = scorecards.read(pathlib.Path("card/scorecard.json"))
    self.assertEqual(list(card.families), list(families.FAMILIES))
    self.assertIn(f"worst: {card.summary.worst_family}", result.stdout)
    self.assertIn("Opponents: suite v1", result.stdout)

  def test_it_plays_on_until_a_score_is_precise(self):
    with _only("hunters", random_return=-5.0, response_return=5.0):
      card = opre.scorecard("random")
    family = card.families["hunters"]
    self.assertGreater(family.episodes, 1300)
    self.assertBetween(np.ptp(family.score_ci95) / 2, 0.04, 0.05)
    self.assertAlmostEqual(family.score, (family.mean_return + 5) / 10)
    self.assertAlmostEqual(
      np.mean(list(family.by_opponent.values())), family.mean_return
    )

  @parameterized.parameters((9.9, False), (10.0, True))
  def test_a_score_needs_ten_to_win(self, response, has_score):
    with _only("hunters", random_return=0.0, response_return=response):
      card = opre.scorecard("random", episodes=6)
    self.assertEqual(card.families["hunters"].score is not None, has_score)
    self.assertEqual(card.summary is not None, has_score)
    for shown in (str(card), card.to_latex(), _svg(card)):
      self.assertEqual("too little to win" in shown, not has_score)

  @parameterized.product(game=("rws", "arena"), side=list(families.Side))
  def test_each_scale_is_that_of_the_shipped_players(self, game, side):
    spec = environments.make(game).spec
    scales = anchors.shipped_with(spec, side).families
    for name, scale in scales.items():
      (response,) = players.load(side.response(name), spec)
      self.assertEqual(scale.response_fingerprint, response.info["fingerprint"])
      self.assertEqual(
        scale.fingerprints,
        anchors.fingerprints(players.load(side.family(name), spec)),
      )
    score = opre.evaluate(
      side.response("hiders"),
      side.family("hiders"),
      game=game,
      episodes=300 if game == "rws" else 60,
    )
    self.assertAlmostEqual(
      score.mean_return,
      scales["hiders"].response_return,
      delta=np.ptp(score.return_ci95),
    )

  def test_other_players_than_the_scales_are_refused(self):
    with (
      _only("hiders", fingerprints=["0"]),
      self.assertRaisesRegex(errors.UserError, "suite/hiders are not those"),
    ):
      opre.scorecard("random")

  def test_a_name_stays_text(self):
    named = policy.Player(r"\input{x} 5% $a_b$ <i>", policy.RandomPolicy(_SPEC))
    with _only("hunters"):
      card = opre.scorecard(named, episodes=6)
    self.assertIn(
      r"\textbackslash{}input\{x\} 5\% \$a\_b\$ \textless{}i", card.to_latex()
    )
    self.assertIn("$a_b$ &lt;i&gt;", _svg(card))

  @parameterized.parameters(
    ([], "Name a player"),
    (["--player=random", "--game=rws_lab2d"], "No suite is shipped for rws_l"),
    (["--player=random", "--episodes=1"], "episodes"),
    (["--player=suite/hiders/rok"], "suite/hiders/rock"),
    (["--player=random", "--output=mine"], "scorecard.tex, which is not from"),
  )
  def test_a_mistake_is_named_and_nothing_is_lost(self, arguments, message):
    os.mkdir("mine")
    pathlib.Path("mine/scorecard.tex").write_text("My own.")
    status, printed = in_process.run(scorecard, *arguments)
    self.assertEqual(status, 2, printed)
    self.assertIn(message, printed)
    self.assertEqual(pathlib.Path("mine/scorecard.tex").read_text(), "My own.")

  def test_changed_rules_are_refused(self):
    with self.assertRaisesRegex(errors.UserError, "only under the stock rules"):
      opre.scorecard("random", game=environments.make("rws", max_steps=100))

  def test_a_card_of_version_1_opens_whole(self):
    card = scorecards.read(_FIXTURE)
    self.assertEqual(
      json.loads(scorecards.to_text(card)), json.loads(_FIXTURE.read_text())
    )
    self.assertEqual(scorecards.summarise(card.families), card.summary)

  def test_the_manuals_leaderboard_is_made_from_the_kept_one(self):
    page = (manual.ROOT / "docs/scorecard.md").read_text(encoding="utf-8")
    stated = re.findall(r"^\| [^|]+ \| \*\*.*", page, re.M)
    self.assertNotEmpty(stated)
    self.assertEqual(stated, list(_LEADERBOARD["rows"]()))

  def test_a_row_is_added_once_and_never_from_the_twins(self):
    card, path = scorecards.read(_FIXTURE), pathlib.Path("board.csv")
    for name in ("mine", "other", "mine"):
      _LEADERBOARD["add"](name, card, "1234567: opre scorecard", path)
    rows = list(_LEADERBOARD["rows"](path))
    self.assertLen(rows, 2)
    self.assertIn(f"| mine | **{card.summary.worst_score:.2f}** |", rows[0])
    with self.assertRaisesRegex(errors.UserError, "from the rws twins"):
      _LEADERBOARD["add"](
        "x", dataclasses.replace(card, side="twins"), "", path
      )


if __name__ == "__main__":
  absltest.main()
