"""`opre reproduce`, as users run it."""

import contextlib
import json
import pathlib
import tempfile

from absl.testing import absltest
from absl.testing import parameterized

from opre.experiments.paper import claims
from opre.experiments.paper import design
from opre.experiments.paper import plan
from opre.launchers import reproduce
from opre.runs import folder as folder_lib
from tests.launchers import in_process

_SMOKE = ("--preset=smoke", "--logdir=out")


def _run(*arguments):
  return in_process.run(reproduce, *arguments)


def _times():
  paths = pathlib.Path("out").glob("*/**/*.json")
  return {path: path.stat().st_mtime_ns for path in paths}


class ReproduceTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    folder = self.enter_context(tempfile.TemporaryDirectory())
    self.enter_context(contextlib.chdir(folder))

  def test_everything_runs_resumes_and_ends_in_the_report(self):
    status, printed = _run(*_SMOKE, "--experiment=options", "--job_index=0")
    self.assertEqual(status, 0, printed)
    self.assertFalse(pathlib.Path("out/report.html").exists())
    first = _times()

    status, printed = _run(*_SMOKE, "--experiment=all")
    self.assertEqual(status, 0, printed)
    self.assertContainsSubset(first.items(), _times().items())
    results = json.loads(pathlib.Path("out/results.json").read_text())
    self.assertLen(results["jobs"], 24)
    self.assertEqual(results["tier"], "departures")
    self.assertNotIn(claims.NOT_RUN, {c["verdict"] for c in results["claims"]})
    page = pathlib.Path("out/report.html").read_text()
    for text in ("Tournament:", "Options:", "arena", "baseline_cc_fact"):
      self.assertIn(text, page)

    name = "rws/generalise/opre/seed_100"
    score = json.loads(pathlib.Path("out", name, "score.json").read_text())
    self.assertEqual(
      results["measurements"][0],
      {
        "game": "rws",
        "experiment": "generalise",
        "agent": "opre",
        "quantity": "mean_return",
        "values": [score["mean_return"]],
        "steps": min(each["steps"] for each in score["label"]["players"]),
        "unchecked": False,
        "ci95": None,
        "interquartile_mean": None,
        "interquartile_ci95": None,
      },
    )
    self.assertStartsWith(results["jobs"][name]["commands"][0], "opre popul")
    for path in pathlib.Path("out").glob("*/*/*/seed_*"):
      run = folder_lib.Folder(path).config()
      self.assertEqual(run.opponents == "self", "exploit" not in path.parts)
      self.assertEqual(run.acting.pseudo_rewards, ())

    self.assertNotIn("waiting", _run(*_SMOKE, "--dry_run")[1])
    longer = _run(*_SMOKE, "--dry_run", "--num_steps=2000")[1]
    self.assertNotIn(" finished ", longer)
    status, printed = _run(*_SMOKE, "--set=loss.discount=0.5")
    self.assertEqual(status, 2)
    self.assertIn("other settings: loss.discount", printed)

  def test_a_tier_has_a_folder_of_its_own_and_keeps_it(self):
    job = "--preset=smoke", "--game=rws", "--experiment=options"
    status, printed = _run(*job, "--tier=Discovery", "--job_index=0")
    self.assertEqual(status, 0, printed)
    root = pathlib.Path("runs/reproduce-smoke-discovery")
    run = folder_lib.Folder(root / "rws/generalise/opre/seed_100").config()
    self.assertEqual(run.recipe, "discovery")
    job += (f"--logdir={root}", "--dry_run")
    self.assertRegex(_run(*job)[1], r"0 +finished ")
    status, printed = _run(*job, "--tier=departures")
    self.assertEqual(status, 2)
    self.assertIn("tiers are never mixed", printed)

  @parameterized.parameters(
    ("--preset=laptop", 48, 3),
    ("--tier=no-departures", 48, 3),
    ("--tier=discovery", 40, 3),
    ("--preset=paper", 72, 5),
  )
  def test_a_dry_run_lists_the_jobs_and_writes_nothing(self, flag, *counts):
    status, printed = _run(flag, "--dry_run")
    self.assertEqual(status, 0, printed)
    self.assertEqual(
      (printed.count(" waiting "), printed.count("/pure_mix/")), counts
    )
    self.assertRegex(printed, r"about [\d,.]+ CPU-hours")
    self.assertEmpty(list(pathlib.Path().iterdir()))

  def test_arena_has_steps_of_its_own_unless_the_user_gives_some(self):
    def steps(game, **settings):
      chosen = design.of_folder(pathlib.Path(), "laptop")
      planned = plan.Plan(pathlib.Path(), chosen, 100, settings)
      job, *_ = planned.jobs(["exploit"], [game])
      return plan.run_of(job.calls[0]).num_steps

    self.assertLess(steps("arena"), steps("rws"))
    self.assertEqual(steps("arena", num_steps=5000), 5000)
    job = ("--game=arena", "--experiment=exploit", "--job_index=0", "--dry_run")
    for flag in ("--num_steps=5000", "--set=num_steps=5000"):
      self.assertRegex(
        _run(*job, flag)[1], r"opre population .*=num_steps=5000 "
      )

  def test_a_job_waits_for_those_that_it_needs(self):
    status, printed = _run(*_SMOKE, "--experiment=options", "--job_index=1")
    self.assertEqual(status, 1)
    self.assertIn("opre/seed_100 has to finish first", printed)

  @parameterized.parameters(
    ("--experiment=generalize", "generalise"),
    ("--experiment=", "exploit"),
    ("--game=rws_lab2d", "arena"),
    ("--preset=tiny", "smoke"),
    ("--tier=strict", "no_departures"),
    ("--tier=departures --preset=paper", "has no departures"),
    ("--tier=discovery --experiment=exploit", "no exploit experiment"),
    ("--job_index=999", "from 0 to"),
    ("--num_steps=many", "num_steps"),
    ("--set=agent=baseline", "cannot be set"),
    ("--set=loss.discont=1", "loss.discount"),
    ("--game=arena --experiment=ablations", "rws only"),
  )
  def test_mistakes_are_named(self, arguments, expected):
    status, printed = _run(*arguments.split())
    self.assertEqual(status, 2)
    self.assertIn(expected, printed)
    self.assertEmpty(list(pathlib.Path().iterdir()))


if __name__ == "__main__":
  absltest.main()
