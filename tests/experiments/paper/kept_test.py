"""The results pages, the jobs kept beside them and today's code agree."""

import json
import pathlib
import re
import runpy
import shutil
import tempfile

from absl.testing import absltest
from absl.testing import parameterized

from opre import environments
from opre.agents import players
from opre.experiments.evaluation import scoring
from opre.experiments.paper import claims
from opre.experiments.paper import measurements
from opre.experiments.paper import plan
from opre.launchers import reproduce
from tests import manual
from tests.launchers import in_process

_RESULTS = manual.ROOT / "docs/results"
_PAGES = {
  game: (manual.ROOT / "docs" / name).read_text(encoding="utf-8")
  for game, name in (("rws", "results.md"), ("arena", "results_arena.md"))
}


def _score(player):
  """Returns the mean and its interval's reach, on a seed not used before."""
  game = environments.make("rws")
  sides = (players.load(name, game.spec) for name in (player, "pure"))
  score = scoring.score(game, *sides, episodes=960, seed=2718)
  return score["mean_return"], score["return_ci95"][1] - score["mean_return"]


class KeptTest(parameterized.TestCase):
  def test_reproduce_accepts_the_kept_jobs_as_finished(self):
    root = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    shutil.copytree(_RESULTS / "laptop", root / "out")
    status, printed = in_process.run(
      reproduce, f"--logdir={root / 'out'}", "--dry_run"
    )
    self.assertEqual(status, 0, printed)
    kept = [path.parent for path in root.rglob("job.json")]
    self.assertNotEmpty(kept)
    self.assertCountEqual(
      re.findall(r" finished +\S+ +(\S+)", printed),
      [str(path.relative_to(root / "out")) for path in kept],
    )

  def test_the_pages_table_is_made_from_the_kept_scores(self):
    rows = runpy.run_path(str(_RESULTS / "draw.py"))["rows"]()
    self.assertNotEmpty(rows)
    self.assertContainsSubset(rows, "".join(_PAGES.values()).splitlines())

  @parameterized.parameters(*_PAGES)
  def test_the_pages_verdicts_are_those_of_the_rules(self, game):
    kept = plan.Plan(_RESULTS / "laptop", "laptop", seed=100, flags=())
    judged = [
      (each.claim, each.verdict)
      for each in claims.judge(measurements.collect(kept))
      if each.game == game
    ]
    row = r"^\| 5\.\d \| ([^|]+) \|.*\| (?:undecided: )?([^|]+) \|$"
    self.assertCountEqual(re.findall(row, _PAGES[game], re.M), judged)

  def test_a_kept_population_earns_its_kept_score(self):
    run = _RESULTS / "laptop/rws/generalise/opre/seed_100"
    kept = json.loads((run / "score.json").read_text())
    mean, reach = _score(str(run))
    self.assertAlmostEqual(mean, kept["mean_return"], delta=2 * reach)

  @parameterized.parameters("opre", "opre_mix_pg", "baseline")
  def test_a_shipped_player_earns_the_pages_figure(self, agent):
    row = rf"^\| `pretrained/{agent}` \| ([+-][\d.]+) ±"
    (stated,) = re.findall(row, _PAGES["rws"], re.M)
    mean, reach = _score(f"pretrained/{agent}")
    self.assertAlmostEqual(mean, float(stated), delta=2 * reach)


if __name__ == "__main__":
  absltest.main()
