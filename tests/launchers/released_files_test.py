"""What opre 0.1.0 stored opens whole."""

import json
import os
import pathlib
import zipfile

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.agents import players
from opre.analysis import option_profiles
from opre.core import errors
from opre.core import settings
from opre.experiments.training import trainer
from opre.launchers import evaluate
from opre.reports import sources
from opre.runs import checkpoints
from opre.runs import snapshots
from tests.launchers import stored_run


def _json(path):
  return json.loads(pathlib.Path(path).read_text())


class ReleasedFilesTest(stored_run.Case):
  def assert_kept(self, stored, read):
    """Later releases may add to a mapping, and may change nothing."""
    if isinstance(stored, dict):
      for key, value in stored.items():
        self.assert_kept(value, read[key])
    elif isinstance(stored, list):
      for pair in zip(stored, read, strict=True):
        self.assert_kept(*pair)
    else:
      self.assertAlmostEqual(stored, read)

  def test_a_runs_settings_metrics_and_scores(self):
    (run,) = sources.find([self.folder.path]).runs
    header = {"format_version": 1, "starts": self.folder.starts()}
    self.assert_kept(
      _json("run/config.json"), header | settings.to_json(run.config)
    )
    for path, (read,) in (
      (self.member.metrics, run.metrics),
      (self.member.evaluation, run.scores),
    ):
      lines = path.read_text().splitlines()
      self.assertEqual(read, list(map(json.loads, lines)))

  def test_a_checkpoint(self):
    with np.load(self.member.checkpoint) as stored:
      arrays = {k: v for k, v in stored.items() if k != "header.json"}
    np.testing.assert_equal(checkpoints.load(self.member), arrays)

  def test_a_snapshot(self):
    path = self.member.snapshot(stored_run.STEPS)
    snapshot = snapshots.load(path)
    with zipfile.ZipFile(path) as archive, np.load(path) as stored:
      header = json.loads(archive.read("header.json"))
      arrays = {k: v for k, v in stored.items() if k != "header.json"}
    del header["format"], header["format_version"]
    self.assert_kept(header, settings.to_json(snapshot.header))
    np.testing.assert_equal(snapshot.weights, arrays)
    spec = environments.make(header["game"], **header["rules"]).spec
    (player,) = players.load(str(path), spec)
    self.assertEmpty(player.info["trained_with"])

  def test_a_score_is_made_again_from_what_it_records(self):
    stored = _json(stored_run.FIXTURES / "score_v1.json")
    self.succeed(
      evaluate,
      *(f"--{name}={stored[name]}" for name in ("player", "episodes", "seed")),
      *(f"--set=game.{k}={json.dumps(v)}" for k, v in stored["rules"].items()),
      "--opponents=random",
      "--output=s.json",
    )
    self.assert_kept(stored, _json("s.json"))

  @parameterized.parameters(1, 2)
  def test_an_analysis(self, version):
    folder = stored_run.FIXTURES / f"analysis_v{version}"
    read = option_profiles.to_json(option_profiles.read(folder))
    stored = _json(folder / option_profiles.FILE)
    self.assert_kept(stored, read | {"format_version": version})

  def test_a_truncated_checkpoint_has_a_way_forward(self):
    os.truncate(self.member.checkpoint, 1000)
    before = stored_run.state()
    with self.assertRaisesRegex(
      errors.UserError, "delete it: .* resumes from the snapshot at 4,150 steps"
    ):
      trainer.train(self.folder.config(), self.folder)
    self.assertEqual(stored_run.state(), before)


if __name__ == "__main__":
  absltest.main()
