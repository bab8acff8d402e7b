"""Settings and maps, as users give them."""

import json
import pathlib
import pickle

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.core import errors
from opre.core import settings
from opre.core import values
from opre.environments.grid import rules

_ROOT = pathlib.Path(__file__).parents[2]


class RulesTest(parameterized.TestCase):
  @parameterized.parameters(*environments.NAMES)
  def test_a_game_is_rebuilt_from_its_spec_or_a_pickle(self, name):
    game = environments.make(name, norm="L2", initial_inventory=[0, 1, 2])
    stored = json.loads(json.dumps(game.spec.rules))
    self.assertEqual(environments.make(game.spec.name, **stored), game)
    self.assertEqual(pickle.loads(pickle.dumps(game)), game)
    self.assertNotEqual(environments.make(name), game)

  @parameterized.parameters(*environments.NAMES)
  def test_stored_rules_of_this_version_are_still_these_games(self, name):
    path = _ROOT / f"tests/fixtures/rules_v{rules.VERSION}.json"
    stored = json.loads(path.read_text())[name]
    self.assertEqual(environments.make(name).spec.rules, stored)

  @parameterized.parameters("rws", "rws_lab2d")
  def test_the_papers_sites(self, name):
    rows = environments.make(name).spec.rules["map"].split("\n")
    marks = np.array([list(row) for row in rows])
    self.assertEqual(marks.shape, (13, 21))
    self.assertEqual([(marks == m).sum() for m in "rps?"], [6, 6, 6, 18])

  @parameterized.parameters(
    "r.p/#?.",
    "\ufeffR.P\r\n\r\n#?.\r\n",
    "\n    r.p  \n\t#?.\n",
    (["r.p", "#?."],),
  )
  def test_a_map_reads_however_it_is_typed(self, text):
    game = environments.make("rws", map=text)
    self.assertEqual(game.spec.rules["map"], "r.p\n#?.")

  def test_settings_as_typed_after_set(self):
    typed = [
      "map=@.r/s.@",
      "payoff=[[0,1,2],[3,4,5],[6,7,8.5]]",
      "cut_off=true",
      "tag_shape=beam",
      "regrow_probability=1e-2",
    ]
    spec = environments.make("rws", **values.assignments(typed)).spec
    self.assertEqual(spec.rules["map"], "@.r\ns.@")
    self.assertEqual(spec.rules["payoff"][2], [6, 7, 8.5])
    self.assertIs(spec.rules["cut_off"], True)
    self.assertEqual(spec.rules["tag_shape"], "beam")
    self.assertEqual(spec.rules["regrow_probability"], 0.01)

  @parameterized.parameters(
    (dict(map=".../.."), "game.map.*ragged: row 2 has 2 cells"),
    (dict(map="..x"), "game.map.*row 1 has the unknown cell 'x'"),
    (dict(map=". ."), "game.map.*unknown cell ' '"),
    (dict(map=" \n"), "game.map.*empty"),
    (dict(map=3), "game.map.*is text"),
    (dict(map="." * 129), "game.map.*at most 128"),
    (dict(map="./" * 10**6), "game.map.*at most 128"),
    (dict(map="r.#"), "too small: game.num_players=2.*has 1"),
    (dict(map="@..."), "too small.*'@' cells"),
    (dict(map="...", scattered_sites=2), "too small"),
    (dict(map="@@.", scattered_sites=2), "game.scattered_sites=2"),
    (dict(num_players=0), "game.num_players.*1"),
    (dict(num_players=17), "game.num_players.*16"),
    (dict(max_steps=2.5), "game.max_steps"),
    (dict(max_steps=True), "game.max_steps"),
    (dict(view_ahead=10**9), "game.view_ahead.*32"),
    (dict(regrow_probability=1.5), "game.regrow_probability"),
    (dict(norm="l3"), "game.norm.*'l1' or 'l2'"),
    (dict(payoff=[[0, 1], [1, 0]]), "game.payoff.*3 rows of 3"),
    (dict(payoff=[[float("nan")] * 3] * 3), "game.payoff.*finite"),
    (dict(initial_inventory=[1, 1]), "game.initial_inventory.*3 counts"),
    (dict(initial_inventory=[1, 1, -1]), "game.initial_inventory"),
    (dict(max_step=5), "Did you mean 'game.max_steps'"),
  )
  def test_a_bad_setting_is_named(self, changes, message):
    with self.assertRaisesRegex(errors.UserError, message):
      environments.make("rws", **changes)

  def test_an_unknown_game_lists_the_choices(self):
    with self.assertRaisesRegex(errors.UserError, "rws, rws_lab2d, arena"):
      environments.make("chess")

  def test_the_manual_lists_every_setting(self):
    manual = (_ROOT / "docs/rules.md").read_text()
    for name in [*settings.names(rules.Rules()), *rules.STATISTICS]:
      self.assertIn(f"`{name}`", manual)


if __name__ == "__main__":
  absltest.main()
