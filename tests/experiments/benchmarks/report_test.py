"""The table's ratios and verdicts, and the stored format."""

import json
import pathlib

from absl.testing import absltest
from absl.testing import parameterized

from opre.experiments.benchmarks import parts
from opre.experiments.benchmarks import report
from opre.experiments.benchmarks import results as results_lib
from opre.experiments.benchmarks import rows

_FIXTURE = pathlib.Path(__file__).parents[2] / "fixtures" / "benchmark_v1.json"
_MACHINE = {
  "processor": "A processor",
  "logical_cores": 2,
  "memory_gb": 8,
  "python": "3.11",
  "date": "2000-01-01",
}


def _results(part, samples, **problems):
  settings = {"parts": [part], "repeats": 3, "seconds": 1}
  return results_lib.Results(_MACHINE, settings, samples, problems)


def _rates(*values):
  return {"steps_per_cpu_second": list(values)}


class ReportTest(parameterized.TestCase):
  @parameterized.parameters(
    (30_000, "| 30,000 (9,000 to 90,000) | 2.20 | at least 2.2 | met |"),
    (30_001, "| 2.20 | at least 2.2 | missed |"),
  )
  def test_medians_are_judged_before_rounding(self, peer, end):
    samples = {
      "baseline": _rates(67_000, 10_000, 66_000),
      "sample_factory patched": _rates(90_000, 9_000, peer),
    }
    text = report.markdown(_results("training", samples))
    (line,) = [x for x in text.splitlines() if "Factory, LSTM" in x]
    self.assertIn("| 66,000 (10,000 to 67,000) |", line)
    self.assertEndsWith(line, end)

  def test_a_missing_peer_is_not_a_target_met(self):
    results = _results(
      "games", {"rws batched": _rates(5e6)}, dmlab2d="missing: why"
    )
    text = report.markdown(results)
    self.assertIn(
      "| 5,000,000 | missing |  | at least 200 | not judged |", text
    )
    self.assertIn("dmlab2d: `missing: why`", text)

  def test_the_limit_is_the_best_rate_over_all_the_flops(self):
    work = {"flops_acting": [1e6], "flops_learning": [3e6]}
    samples = {"products": {"gflops": [60, 80]}, "paper": _rates(9_000) | work}
    row = rows.of(_results("limit", samples))[0]
    self.assertEqual(row.peer.value.median, 20_000)
    self.assertEqual((row.ratio, row.verdict), (0.45, "missed"))

  def test_memory_is_judged_at_its_highest(self):
    samples = {"14 members": {"memory_gb": [3, 13, 4]}}
    (row,) = rows.of(_results("memory", samples))
    self.assertEqual(row.verdict, "missed")

  @parameterized.parameters(
    ({}, 0.9, "met"),
    ({}, 1.0, "missed"),
    ({"help c": "failed"}, 0.9, "not judged"),
  )
  def test_help_is_judged_on_every_command(self, problems, slowest, verdict):
    samples = {"help a": {"seconds": [slowest]}, "help b": {"seconds": [0.1]}}
    row = rows.of(_results("start", samples, **problems))[-1]
    self.assertEqual(row.verdict, verdict)

  @parameterized.parameters(*parts.PARTS)
  def test_nothing_measured_is_nothing_judged(self, part):
    found = rows.of(_results(part, {}))
    self.assertNotEmpty(found)
    for row in found:
      self.assertEqual(row.verdict, "not judged" if row.target else "")

  @parameterized.parameters((0.05, False), (0.9, True))
  def test_a_busy_machine_is_named(self, load, is_named):
    results = _results("members", {"1 member": {"other_cores": [0, load]}})
    self.assertEqual("not idle" in report.markdown(results), is_named)

  @parameterized.parameters(
    (0, "0"), (0.000123456, "0.000123"), (9.996, "10.0"), (1234567, "1,230,000")
  )
  def test_numbers(self, value, text):
    self.assertEqual(report.number(value), text)

  def test_version_1_is_kept_whole_and_its_rows_find_their_figures(self):
    stored = json.loads(_FIXTURE.read_text())
    samples = {
      job: {name: figure["samples"] for name, figure in figures.items()}
      for job, figures in stored["jobs"].items()
    }
    results = results_lib.Results(
      stored["machine"], stored["settings"], samples, stored["problems"]
    )
    written = report.to_json(results)
    self.assertEqual(written["table"][0].keys(), stored.pop("table")[0].keys())
    self.assertEqual({name: written[name] for name in stored}, stored)
    lines = report.markdown(results).splitlines()
    (absent,) = [line for line in lines if "not measured" in line]
    self.assertIn("PufferLib", absent)


if __name__ == "__main__":
  absltest.main()
