"""`opre report`, with its page opened in a real browser."""

import base64
import csv
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
from xml.etree import ElementTree

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
from playwright import sync_api

from opre.analysis import results
from opre.analysis import summaries
from opre.analysis import tables
from opre.launchers import report
from opre.reports import overlays
from opre.reports import quantities
from tests.launchers import in_process
from tests.opre.reports import made_up

_SCRIPT, _FORMULA = "<script>alert(1)</script>", "=1+1"
_NAMES = (_SCRIPT, _FORMULA, "$a_$ 石")
_PAYOFFS = np.array([[0, -1, 2], [1, 0, -3], [-2, 3, 0]]) / 3
_FIXTURES = pathlib.Path(__file__).parents[1] / "fixtures"
_CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_WITHOUT_TENSORFLOW = """
import sys
sys.modules["tensorflow"] = None  # Importing it now fails.
from opre.experiments.evaluation import analyse_run
from opre.launchers import cli
cli.main()
"""


def _texts(svg):
  return [each.text for each in ElementTree.fromstring(svg).iter() if each.text]


def _write_sources(logdir):
  for seed in range(3):
    members = [[0, 5 + seed, 9 + seed**2]] * 2
    made_up.run(logdir / "a" / str(seed), members, ["kl"], seed=seed)
  made_up.run(logdir / _SCRIPT[:8], [[0, -2]], ["kl"], agent=_FORMULA)
  kinds = dict(zip(_NAMES, (_SCRIPT, _FORMULA, _FORMULA), strict=True))
  table = tables.Table(_NAMES, _PAYOFFS, 0.1 * (1 - np.eye(3)), kinds, kinds)
  found = results.Results(table, summaries.summarise(table, draws=5))
  (logdir / "meta").mkdir()
  for name, content in results.to_files(found).items():
    (logdir / "meta" / name).write_bytes(content)
  shutil.copytree(_FIXTURES / "analysis_v1", logdir / "a" / "0" / "analysis")


class ReportTest(parameterized.TestCase):
  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    cls.root = pathlib.Path(
      cls.enterClassContext(tempfile.TemporaryDirectory())
    )
    _write_sources(cls.root / "runs")
    mine = cls.root / "mine.csv"
    mine.write_text(f"curve,steps,return\n{_SCRIPT},0,1\n{_SCRIPT},1500,4\n")
    flags = ["--overlay=mine.csv", f"--title={_SCRIPT}"]
    subprocess.run(
      [sys.executable, "-c", _WITHOUT_TENSORFLOW, "report", *flags],
      cwd=cls.root,
      env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
      check=True,
    )
    cls.page = cls.root / "runs" / "report.html"
    cls.figures = cls.root / "runs" / "report_figures"

  def file(self, name):
    (path,) = self.figures.glob(f"*-{name}")
    return path

  @absltest.skipUnless(_CHROMIUM, "Chromium is not on PATH.")
  def test_in_a_browser(self):
    alone = shutil.copy(self.page, self.root / "alone.html")
    requests, problems = [], []
    with sync_api.sync_playwright() as playwright:
      browser = playwright.chromium.launch(
        executable_path=_CHROMIUM, args=["--disable-gpu", "--disable-quic"]
      )
      page = browser.new_page(viewport={"width": 360, "height": 740})
      page.set_default_timeout(180_000)
      page.on("request", lambda request: requests.append(request.url))
      for event in ("console", "pageerror", "dialog", "requestfailed"):
        page.on(event, lambda problem: problems.append(str(problem)))
      page.goto(alone.as_uri())
      widths = page.evaluate("[...document.images].map(i => i.naturalWidth)")
      self.assertLen(widths, len(list(self.figures.glob("*.svg"))))
      self.assertGreater(min(widths), 200)
      self.assertEqual(page.evaluate("document.scripts.length"), 0)
      self.assertEqual(page.inner_text("h1"), _SCRIPT)
      for text in (_SCRIPT, _FORMULA):
        self.assertIn(text, page.locator("td").all_text_contents())
      wide = page.evaluate("document.documentElement.scrollWidth")
      self.assertLessEqual(wide, 360)
      link = page.get_attribute("a[download$='-return.csv']", "href")
      self.assertEqual(
        base64.b64decode(link.partition(",")[2]),
        self.file("return.csv").read_bytes(),
      )
      self.assertEmpty(problems)
      fetched = [url for url in requests if not url.startswith("data:")]
      self.assertEqual(fetched, [alone.as_uri()])
      browser.close()

  @parameterized.parameters(
    ("return", "Steps learned from, per member", "Return per episode"),
    ("victories", "Steps learned from, per member", "Victories per episode"),
    ("kl", "Steps learned from, per member", "KL divergence (nats)"),
    ("nash", "Weight in the equilibrium", "Player"),
    ("diversity", "Effective diversity", "Population"),
    ("architectures", "Opponent", "Architecture"),
    ("payoffs", "Opponent", "Player"),
    ("options", "Measure", "Opponent"),
    ("episode_1_rock", "Step of the episode", "p(z | own history)"),
  )
  def test_each_figure_has_labelled_axes_and_three_files(self, name, x, y):
    texts = _texts(self.file(f"{name}.svg").read_bytes())
    self.assertContainsSubset([x, y], texts)
    self.assertStartsWith(self.file(f"{name}.pdf").read_bytes(), b"%PDF")
    self.assertGreater(self.file(f"{name}.csv").read_text().count("\n"), 1)

  def test_names_stay_text(self):
    texts = _texts(self.file("payoffs.svg").read_bytes())
    self.assertContainsSubset(_NAMES, texts)
    cells = set()
    for path in self.figures.glob("*.csv"):
      cells.update(*csv.reader(path.read_text().splitlines()))
    self.assertContainsSubset([f"'{_FORMULA}", _SCRIPT], cells)
    self.assertEmpty([cell for cell in cells if cell.startswith("=")])

  def test_our_payoffs_read_back(self):
    table = tables.read(self.file("payoffs.csv"))
    order = [table.names.index(name) for name in _NAMES]
    np.testing.assert_array_equal(table.payoffs[np.ix_(order, order)], _PAYOFFS)

  def test_our_curves_read_back_as_an_overlay(self):
    found, notes = overlays.read(self.file("return.csv"))
    self.assertEmpty(notes)
    curves = {each.label: each.curve for each in found}
    self.assertEqual(list(curves), [_FORMULA, "opre", f"{_SCRIPT} (overlay)"])
    self.assertEqual(curves["opre"].mean.tolist(), [0, 6, 32 / 3])
    self.assertEqual(curves["opre"].runs.tolist(), [3, 3, 3])
    self.assertAlmostEqual(curves["opre"].high[1], 6 + 4.30265 / 3**0.5, 4)
    self.assertTrue(np.isnan(curves[_FORMULA].low).all())

  def test_says_what_is_unfinished_and_what_has_no_interval(self):
    html = self.page.read_text()
    self.assertIn("Still training, or stopped early: 1 of 4", html)
    self.assertIn(f"One run, so no interval: {_FORMULA}.", html)

  def test_plots_the_diagnostics_that_tell_failures_apart(self):
    keys = [each.key for each in quantities.diagnostics(["episode_goals"])]
    wanted = """kl entropy_q entropy_p entropy_pi ratio policy_lag explained_q
      explained_p episode_confrontations episode_rock episode_goals"""
    self.assertContainsSubset(wanted.split(), keys)

  def test_a_second_report_drops_only_its_own_stale_figures(self):
    output = self.root / "again" / "page.html"
    figures = output.with_name("page_figures")
    made_up.run(self.root / "new", [[]])
    for logdir, count in (("runs/a/1", 9), ("new", 0)):
      status, printed = in_process.run(
        report, f"--logdir={self.root / logdir}", f"--output={output}"
      )
      self.assertEqual(status, 0, printed)
      (figures / "mine.svg").touch()
      self.assertLen(list(figures.glob("[!.]*")), count + 1)
    self.assertIn("No snapshot has been scored", printed)

  @parameterized.parameters(
    ("--logdir=ROOT/none", "is not a folder"),
    ("--logdir=ROOT/runs/report_figures", "Found no run"),
    ("--logdir=,", "is empty"),
    ("--logdir=ROOT/runs --overlay=ROOT/none.csv", "Cannot read"),
    ("--logdir=ROOT/runs/meta --overlay=ROOT/mine.csv", "There is no run"),
    ("--logdir=ROOT/runs --output=ROOT/page.pdf", "must end in .html"),
    ("--logdir=ROOT/runs --output=ROOT/mine.csv/page.html", "Cannot write"),
  )
  def test_refuses(self, typed, message):
    arguments = [each.replace("ROOT", str(self.root)) for each in typed.split()]
    status, printed = in_process.run(report, *arguments)
    self.assertEqual(status, 2)
    self.assertIn(message, printed)


if __name__ == "__main__":
  absltest.main()
