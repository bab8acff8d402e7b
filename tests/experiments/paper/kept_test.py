"""The results pages, the tables kept beside them and today's code agree."""

import json
import pathlib
import re
import runpy
import shutil
import subprocess
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

import opre
from opre.analysis import intervals
from opre.core import presets
from opre.core import settings
from opre.experiments.paper import claims
from opre.experiments.paper import design
from opre.experiments.paper import measurements
from opre.experiments.paper import plan
from opre.experiments.paper import tiers
from opre.launchers import reproduce
from tests import manual
from tests.launchers import in_process

_DOCS = manual.ROOT / "docs"
_DRAW = runpy.run_path(str(manual.ROOT / "tools/draw.py"))
_MAIN_PAGE = (_DOCS / "results.md").read_text(encoding="utf-8")
# All the text on each tier, with `rws` first.
_PAGES = {
  tier: "".join((_DOCS / name).read_text(encoding="utf-8") for name in names)
  for tier, names in (
    (
      tiers.Tier.DEPARTURES,
      ["results.md", "results_arena.md", "results_ablations.md"],
    ),
    (tiers.Tier.NO_DEPARTURES, ["results_no_departures.md"]),
    (tiers.Tier.DISCOVERY, ["results_discovery.md"]),
  )
}
_RANKS = {tiers.Tier.DEPARTURES: [1, 2, 3, 4], tiers.Tier.NO_DEPARTURES: [1, 2]}


def _score(player):
  """Returns the mean and its interval's reach, on a seed not used before."""
  score = opre.evaluate(player, "pure", episodes=960, seed=2718)
  return score.mean_return, score.return_ci95[1] - score.mean_return


def _listed(values):
  """Returns each run's value, as the pages give them."""
  return ", ".join(f"{x:+.1f}" for x in values)


def _verdicts(tier, tables):
  """Returns the verdict on each game and claim, with `rws` first."""
  measured = [
    measurements.Measurement(on, experiment, agent, name, list(values))
    for experiment, table in tables.items()
    for on, agent, quantities in _DRAW["finals"](table)
    for name, values in quantities.items()
  ]
  found = claims.judge(measured, design.Design("laptop", tier).experiments)
  found = sorted(found, key=lambda each: each.game != "rws")
  return {(each.game, each.claim): each.verdict for each in found}


class TablesTest(parameterized.TestCase):
  def test_every_tier_with_tables_has_its_pages(self):
    self.assertCountEqual(filter(_DRAW["tables"], tiers.Tier), _PAGES)

  @parameterized.parameters(*_PAGES)
  def test_the_pages_tables_are_made_from_the_kept_ones(self, tier):
    row = r"^\| (?:`[a-z_/]+` \| (?:\d|[+-]\S+(?: ± \S+)?|) \||\d+M to ).*"
    stated = re.findall(row, _PAGES[tier], re.M)
    self.assertNotEmpty(stated)
    self.assertCountEqual(_DRAW["rows"](tier), stated)

  @parameterized.parameters(*_PAGES)
  def test_the_kept_commands_are_those_that_reproduce_runs(self, tier):
    """So this fails if a change to a tier's settings outdates its results."""
    chosen = design.Design("laptop", tier)
    jobs = plan.Plan(pathlib.Path(), chosen, 100, {"launch": "inline"}).jobs()
    planned = {str(call) for job in jobs for call in job.calls}
    names = set(_DRAW["tables"](tier).values()) - {"exploit"}  # From 0.1.0.
    text = "".join((_DOCS / f"results/{x}.csv").read_text() for x in names)
    kept = re.findall(r"^# \w+: (.*)", text, re.M)
    self.assertNotEmpty(kept)
    self.assertContainsSubset(kept, planned)

  def test_the_discovery_pages_table_is_made_from_the_kept_one(self):
    page = (_DOCS / "discovery.md").read_text(encoding="utf-8")
    kept = []
    for game, agent, quantities in _DRAW["finals"]("discovery"):
      if "mean_return" not in quantities:  # It has only a longer run.
        continue
      values = list(quantities["mean_return"])
      mean = f"{np.mean(values):+.1f}"
      if len(values) > 1:
        mean += f" ± {np.ptp(intervals.student(values)) / 2:.1f}"
      kept.append((game, agent, mean, _listed(values)))
    row = r"^\| `(\w+)` \| `(\w+)` \| [^|]+ \| ([^|]+) \| ([^|]+) \|"
    self.assertNotEmpty(kept)
    self.assertCountEqual(re.findall(row, page, re.M), kept)

  def test_the_discovery_page_gives_opres_runs_at_the_baselines_budget(self):
    page = (_DOCS / "discovery.md").read_text(encoding="utf-8")
    of = {(game, agent): x for game, agent, x in _DRAW["finals"]("discovery")}
    values = of["rws", "opre"]["mean_return_with_32M_steps"]
    self.assertIn(_listed(values), page)

  @parameterized.parameters("paper_preset", "told")
  def test_the_page_gives_each_run_of_a_smaller_experiment(self, name):
    ((_, _, quantities),) = _DRAW["finals"](name)
    for values in quantities.values():
      self.assertIn(_listed(values), _MAIN_PAGE)

  @parameterized.product(agent=design.MAIN, tier=list(_RANKS))
  def test_each_agent_had_the_same_sweep_and_trains_as_its_winner(
    self, agent, tier
  ):
    table = _DRAW["read"]("tuning").query("tier == @tier")
    own = table[table.agent == agent]
    self.assertEqual(list(own["rank"]), _RANKS[tier])
    self.assertEqual(set(own.settings), set(table.settings))
    self.assertLen(set(table.steps), 1)
    rows = re.findall(rf"^\| {agent} \|.*", _MAIN_PAGE, re.M)
    row = dict(zip(_RANKS, rows, strict=True))[tier]
    self.assertCountEqual(
      re.findall(r"[+-][\d.]+", row), [f"{x:+.1f}" for x in own.mean_return]
    )
    arms = design.Design("laptop", tier).arms(own.experiment.iloc[0], "rws")
    (arm,) = (each for each in arms if each.name == agent)
    start = presets.start("laptop", recipe="plain")
    won = json.loads(own.settings.iloc[0])
    if agent != "opre_mix_pg":  # No other agent has that term.
      won.pop("loss.behaviour_gradient", None)
    self.assertEqual(
      settings.updated(start, arm.defaults).loss,
      settings.updated(start, won).loss,
    )

  def test_the_best_players_rows_are_made_from_the_kept_table(self):
    page = (_DOCS / "discovery.md").read_text(encoding="utf-8")
    kept = _DRAW["read"]("best").query("quantity == 'mean_return'")
    self.assertCountEqual(
      re.findall(r"^\| `(\w+)` \| `\w+`, seed \d+ \| ([^|]+) \|$", page, re.M),
      [
        (x.game, f"{x.mean:+.1f} ± {x.high - x.mean:.1f}")
        for x in kept.itertuples()
      ],
    )

  def test_the_best_player_earns_its_kept_score(self):
    kept = _DRAW["read"]("best").set_index(["game", "quantity"])["mean"]
    mean, reach = _score("pretrained/best")
    self.assertAlmostEqual(mean, kept["rws", "mean_return"], delta=2 * reach)

  @parameterized.parameters(*_PAGES)
  def test_the_pages_verdicts_are_those_of_the_rules(self, tier):
    found = _verdicts(tier, _DRAW["tables"](tier))
    if tier == tiers.Tier.DEPARTURES:
      key = "rws", "Every ablation falls short of OPRE"
      found[key] = _verdicts(tier, _DRAW["ABLATION_TABLES"])[key]
    judged = [(claim, verdict) for (_, claim), verdict in found.items()]
    row = r"^\| 5\.\d \| ([^|]+) \|.*\| ([^|]+) \|$"
    self.assertEqual(re.findall(row, _PAGES[tier], re.M), judged)

  def test_the_pictures_have_a_curve_for_each_agent(self):
    folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    _DRAW["draw"](folder)
    shown = re.findall(r"images/(\w+\.svg)", "".join(_PAGES.values()))
    drawn = [path.name for path in folder.iterdir()]
    self.assertCountEqual([*drawn, "options.svg"], shown)
    for game, agent, quantities in _DRAW["finals"]("departures_generalise"):
      if game == "rws":
        label = f"{agent} ({len(quantities['mean_return'])})"
        self.assertIn(label, (folder / "generalise.svg").read_text("utf-8"))

  def test_every_table_begins_with_a_commit_and_a_command(self):
    paths = list(_DOCS.glob("results/*"))
    self.assertNotEmpty(paths)
    for path in paths:
      first = r"\A# [0-9a-f]{7}: (opre \w+ --|python tools/)"
      self.assertRegex(path.read_text(), first, path)

  @parameterized.parameters("opre", "opre_mix_pg", "baseline")
  def test_a_shipped_player_earns_the_pages_figure(self, agent):
    row = rf"^\| `pretrained/{agent}` \| ([+-][\d.]+) ±"
    (stated,) = re.findall(row, _MAIN_PAGE, re.M)
    mean, reach = _score(f"pretrained/{agent}")
    self.assertAlmostEqual(mean, float(stated), delta=2 * reach)


class ReleasedJobsTest(absltest.TestCase):
  """The jobs behind the tables, got from the history as the manual says."""

  def setUp(self):
    super().setUp()
    self.root = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    self.jobs = self.root / "jobs"
    probe = ["git", "-C", manual.ROOT, "cat-file", "-e", "14b9ff2"]
    if not shutil.which("git") or subprocess.run(probe).returncode:
      self.skipTest("This copy lacks the repository's history.")
    blocks = manual.blocks("docs/reproduce.md", "sh")
    (step,) = (block for block in blocks if "git archive" in block)
    step = step.replace("runs/reproduce-laptop", str(self.jobs))
    subprocess.run(step, shell=True, cwd=manual.ROOT, check=True)

  def test_reproduce_accepts_them_as_finished(self):
    """So this fails if a change to the plain recipe outdates the results."""
    status, printed = in_process.run(
      reproduce, f"--logdir={self.jobs}", "--dry_run"
    )
    self.assertEqual(status, 0, printed)
    kept = [path.parent for path in self.jobs.rglob("job.json")]
    self.assertNotEmpty(kept)
    self.assertCountEqual(
      re.findall(r" finished +\S+ +(\S+)", printed),
      [str(path.relative_to(self.jobs)) for path in kept],
    )

  def test_the_kept_tables_are_made_from_them(self):
    keep = runpy.run_path(str(manual.ROOT / "tools/keep.py"))
    keep["keep_jobs"](self.jobs, self.root)
    for name in ("generalise", "exploit", "ablations"):
      self.assertEqual(
        (self.root / f"{name}.csv").read_text(),
        (_DOCS / f"results/{name}.csv").read_text(),
      )
    for name, row in (  # The manual's tables of these are from later jobs.
      (
        "tournament",
        "rws,opre,payoff_against_baseline_cc,,-1.06982,,,1,-1.06982",
      ),
      ("tournament", "rws,opre,nash_weight,,0.075415,,,1,0.075415"),
      ("options", "rws,opre,resources,,3,,,2,3 3"),
    ):
      self.assertIn(row, (self.root / f"{name}.csv").read_text().splitlines())

  def test_the_arms_that_a_folder_lacks_keep_their_rows_and_commands(self):
    keep = runpy.run_path(str(manual.ROOT / "tools/keep.py"))
    shutil.rmtree(self.jobs / "arena")
    shutil.rmtree(self.jobs / "rws/generalise/baseline/seed_101")
    kept = _DOCS / "results/generalise.csv"
    self.assertIn("\narena,opre,", kept.read_text())
    stale = kept.read_text().replace("\nrws,opre,", "\nrws,opre,stale_")
    (self.root / kept.name).write_text(stale)
    keep["keep_jobs"](self.jobs, self.root)
    self.assertCountEqual(
      (self.root / kept.name).read_text().splitlines(),
      kept.read_text().splitlines(),
    )

  def test_a_population_earns_its_kept_score(self):
    run = self.jobs / "rws/generalise/opre/seed_100"
    kept = json.loads((run / "score.json").read_text())
    mean, reach = _score(run)
    self.assertAlmostEqual(mean, kept["mean_return"], delta=2 * reach)


if __name__ == "__main__":
  absltest.main()
