"""Whatever users type or save is read, or refused with a `UserError`."""

import contextlib
import io
import json
from unittest import mock
import zipfile

from absl.testing import absltest
from absl.testing import parameterized
import hypothesis
from hypothesis import strategies as st
import numpy as np

from opre import environments
from opre.agents import players
from opre.agents import table
from opre.core import architecture
from opre.core import config
from opre.core import errors
from opre.core import settings
from opre.environments.grid import rules
from opre.experiments.training import checks
from opre.experiments.training import memory
from opre.runs import snapshots
from tests.launchers import launches

_SEEDED = hypothesis.settings(
  derandomize=True,
  database=None,
  deadline=None,
  max_examples=150,
  suppress_health_check=list(hypothesis.HealthCheck),
)
_SPEC = environments.make("rws").spec
_NAMES = [
  *settings.names(config.Run()),
  *(f"game.{name}" for name in settings.names(rules.GAMES["rws"])),
  *("game", "game.name", "loss", "rules.", ".", "loss.entropy.x"),
]
_VALUES = (
  "0|-1|1|2|0.5|1e400|nan|inf|1e15|65536|true|''|[]|[[]]|[0]|[[1,2]]|[[1,2],[0]]"
  '|{}|{a=1}|{name=1}|[{rock=1}]|[{a=nan}]|1979-05-27|"\\u0000"|random|self|'
  f"arena|{'9' * 400}|{'[' * 2000}"
).split("|")
_CONFIG = "seed = 3\n[loss]\ndiscount = 0.9\n[game]\nname = 'arena'\n"


def _pieces(*pieces, joiner=""):
  return st.lists(st.sampled_from(pieces), max_size=8).map(joiner.join)


class ParsersTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.cwd = launches.temporary_folder(self)
    self.enter_context(contextlib.chdir(self.cwd))

  @parameterized.parameters(
    "\ufeff" + _CONFIG,
    _CONFIG.replace("\n", "\r\n"),
    _CONFIG.replace("\n", "\r"),
    "# A title\n\n" + _CONFIG.replace("\n", " \n\n").rstrip(),
  )
  def test_a_config_file_as_editors_save_it(self, text):
    (self.cwd / "a.toml").write_bytes(text.encode())
    run = launches.settings("--config=a.toml")
    self.assertEqual((run.seed, run.loss.discount, run.game), (3, 0.9, "arena"))

  def test_flags_beat_the_file_and_set_beats_flags(self):
    (self.cwd / "a.toml").write_text("preset='smoke'\nseed=1\nnum_actors=2")
    run = launches.settings("--config=a.toml", "--set=num_steps=7", "--seed=5")
    self.assertEqual((run.seed, run.num_actors, run.num_steps), (5, 2, 7))
    self.assertEqual(
      run.network.lstm, launches.settings("--preset=smoke").network.lstm
    )
    self.assertEqual(launches.settings("--set=seed=1", "--seed=2").seed, 1)

  @parameterized.parameters("smoke", "laptop", "paper")
  def test_every_preset_fits_in_six_gigabytes(self, preset):
    run = launches.settings(f"--preset={preset}")
    network = architecture.Architecture(
      _SPEC, run.network, table.get("opre").heads
    )
    with mock.patch.object(memory, "limit", lambda: 6e9):
      memory.check(run, network, spread=False)
      with self.assertRaisesRegex(errors.UserError, "Lower .*num_actors"):
        memory.check(settings.updated(run, {"num_actors": 999}), network, False)

  @_SEEDED
  @hypothesis.given(st.sampled_from(_NAMES), st.sampled_from(_VALUES))
  def test_set(self, name, value):
    with contextlib.suppress(errors.UserError):
      run = launches.settings("--opponents=random", f"--set={name}={value}")
      run, _ = checks.prepare(run, lambda _: None)
      stored = json.loads(json.dumps(settings.to_json(run), allow_nan=False))
      self.assertEqual(config.Run(**stored), run)

  @_SEEDED
  @hypothesis.given(_pieces(*"rps?.#@/ \n\t\0é", "rrrr", "...."))
  def test_maps(self, text):
    with contextlib.suppress(errors.UserError):
      spec = environments.make("rws", map=text).spec
      self.assertEqual(environments.make("rws", **spec.rules).spec, spec)

  @_SEEDED
  @hypothesis.given(
    _pieces(
      *",=: /~\0é",
      *("random", "holdout", "rock_0", "a.npz", "option=", "1", "x" * 300),
      *("json:", "loads", "spec=", "name=", "path="),
    ).filter(lambda text: not text.strip(" ,").startswith(("/", "~")))
  )
  def test_players(self, text):
    with contextlib.suppress(errors.UserError):
      self.assertNotEmpty(players.load(text, _SPEC))

  @_SEEDED
  @hypothesis.given(st.data())
  def test_snapshots(self, data):
    header = snapshots.Header(
      agent="opre",
      heads=architecture.Heads(),
      network=config.Network(),
      game="rws",
      rules={},
      rules_version=1,
      interface=snapshots.interface(_SPEC),
      steps=0,
      origin={},
    )
    path = self.cwd / "a.npz"
    weights = {"w": np.ones(3, np.float32)}
    snapshots.save(path, snapshots.Snapshot(header, weights))
    content = bytearray(path.read_bytes())
    if data.draw(st.booleans()):
      at = data.draw(st.integers(0, len(content) - 1))
      content[at : at + data.draw(st.sampled_from([1, 9999]))] = b"\xff"
    else:
      with zipfile.ZipFile(path) as archive:
        values = json.loads(archive.read("header.json"))
      key = data.draw(st.sampled_from([*values, "other"]))
      values[key] = data.draw(st.sampled_from([None, -1, "", [], {"a": 1}]))
      with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("header.json", json.dumps(values))
      content = buffer.getvalue()
    path.write_bytes(content)
    with self.assertRaisesRegex(errors.UserError, "a.npz"):
      players.load("a.npz", _SPEC)  # It has too few weights in any case.


if __name__ == "__main__":
  absltest.main()
