"""The run folder and its files: versions, locks, crashes and a full disk."""

import errno
import json
import os
import pathlib
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.core import errors
from opre.core import settings
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from opre.runs import records
from opre.runs import snapshots
from tests.agents import tiny

_FIXTURES = pathlib.Path(__file__).parents[2] / "fixtures"


class Version1Test(absltest.TestCase):
  def test_a_run_folder_opens_and_its_files_agree(self):
    folder = folder_lib.Folder(_FIXTURES / "run_v1")
    run, (member,) = folder.config(), folder.members()
    self.assertEqual((run.agent, folder.starts()), ("opre", 1))
    state = checkpoints.load(member)
    self.assertEqual(member.snapshot_steps(), [0, state["steps"]])
    snapshot = snapshots.load(member.snapshot(state["steps"]))
    self.assertEqual(snapshot.header.network, run.network)
    for name, weights in snapshot.weights.items():
      np.testing.assert_array_equal(state[f"network/{name}"], weights)
    for path in (member.metrics, member.evaluation):
      self.assertEqual(records.last(path)["steps"], state["steps"])


class _Case(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.path = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    self.folder = folder_lib.Folder(self.path / "run")
    self.member = folder_lib.Member(self.path)

  def launch(self, **changes):
    with self.folder.claim(tiny.run(**changes)):
      pass


class FolderTest(_Case):
  def test_a_resume_may_change_the_steps_back_end_and_actors(self):
    changes = {"num_steps": 7, "launch": "local", "num_actors": 3}
    self.launch()
    self.launch(**changes)
    self.assertEqual(self.folder.config(), tiny.run(**changes))
    self.assertEqual(self.folder.starts(), 2)

  @parameterized.parameters(
    ({"seed": 5}, "seed is . there and 5 here"),
    ({"loss": {"discount": 0.5}}, "loss.discount is 0.9 there"),
    ({"rules": {"max_steps": 9}}, "game.max_steps is None there"),
  )
  def test_other_settings_are_refused_and_nothing_changes(self, changes, text):
    self.launch()
    with self.assertRaisesRegex(errors.UserError, text):
      self.launch(**changes)
    self.launch()
    self.assertEqual(self.folder.starts(), 2)

  def test_a_folder_in_use_is_refused(self):
    with (
      self.folder.claim(tiny.run()),
      self.assertRaisesRegex(errors.UserError, "Another run"),
    ):
      self.launch()

  def test_a_file_in_the_way(self):
    self.folder.path.write_text("mine")
    with self.assertRaisesRegex(errors.UserError, "Cannot write"):
      self.launch()
    self.assertEqual(self.folder.path.read_text(), "mine")

  @parameterized.parameters(
    ("", "damaged"),
    ("[]", "damaged"),
    ('{"learning_rate": 1}', "not the config"),
    ('{"format_version": 1, "starts": 1, "seed": -1}', "damaged"),
    ('{"format_version": 1, "starts": Infinity}', "damaged"),
    ('{"format_version": 3}', "Upgrade"),
  )
  def test_another_config_is_named_and_kept(self, text, message):
    path = self.folder.path / "config.json"
    self.folder.path.mkdir()
    path.write_text(text)
    with self.assertRaisesRegex(errors.UserError, f"config.json.*{message}"):
      self.launch()
    self.assertEqual(path.read_text(), text)

  def test_every_setting_is_stored_so_that_defaults_may_change(self):
    self.launch()
    stored = json.loads((self.folder.path / "config.json").read_text())
    for name in settings.names(tiny.run()):
      section, _, leaf = name.rpartition(".")
      self.assertIn(leaf, stored[section] if section else stored)


class CheckpointsTest(_Case):
  def test_a_full_disk_spares_the_last_one(self):
    checkpoints.save(self.member, {"steps": np.array(1)})
    full = OSError(errno.ENOSPC, "No space left on device")
    with (
      mock.patch.object(os, "fsync", side_effect=full),
      self.assertRaisesRegex(errors.UserError, "checkpoint.npz: No space"),
    ):
      checkpoints.save(self.member, {"steps": np.array(2)})
    self.assertEqual(checkpoints.load(self.member), {"steps": 1})
    self.assertEqual(os.listdir(self.path), ["checkpoint.npz"])

  def test_a_member_that_has_trained_never_starts_afresh(self):
    snapshot = snapshots.load(_FIXTURES / "snapshot_v1.npz")
    snapshots.save(self.member.snapshot(0), snapshot)
    self.assertIsNone(checkpoints.load(self.member))
    snapshots.save(self.member.snapshot(5), snapshot)
    state = checkpoints.load(self.member)
    self.assertEqual(state.pop("steps"), 5)
    np.testing.assert_equal(
      state, {f"network/{k}": v for k, v in snapshot.weights.items()}
    )


class RecordsTest(_Case):
  def test_a_line_that_a_crash_left_unfinished_is_ignored_and_then_cut(self):
    path = self.member.metrics
    self.assertEqual((records.read(path), records.last(path)), ([], None))
    path.write_text('{"steps": 1}\r\n{"steps": 2}\n{"steps": 3}\n{"steps": 4')
    self.assertLen(records.read(path), 3)
    self.assertEqual(records.last(path), {"steps": 3})
    records.cut(path, 2)
    records.append(path, {"steps": 5})
    self.assertEqual([r["steps"] for r in records.read(path)], [1, 2, 5])

  def test_empty_lines_are_skipped(self):
    self.member.metrics.write_text('\n{"steps": 1}\n\r\n{"steps": 2}\n\n')
    self.assertLen(records.read(self.member.metrics), 2)
    self.assertEqual(records.last(self.member.metrics), {"steps": 2})

  @parameterized.parameters("oops", "[]", "{}", '{"steps": "x"}')
  def test_a_damaged_line_is_named_and_kept(self, line):
    text = f'{line}\n{{"steps": 2}}\n'
    self.member.metrics.write_text(text)
    with self.assertRaisesRegex(errors.UserError, "metrics.jsonl.*damaged"):
      records.cut(self.member.metrics, 1)
    self.assertEqual(self.member.metrics.read_text(), text)


if __name__ == "__main__":
  absltest.main()
