"""`opre analyse`, on players whose options are known."""

import io
import pathlib
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
from PIL import Image

import opre
from opre.agents import players
from opre.analysis import option_profiles
from opre.core import errors
from opre.core import policy
from opre.environments.grid import rules
from opre.experiments.evaluation import option_probe
from opre.launchers import analyse
from opre.play import episodes
from tests import manual
from tests.launchers import hands
from tests.launchers import in_process
from tests.launchers import known_options

_SMALL = (
  f"--set=game.map={known_options.MAP}",
  f"--set=game.max_steps={known_options.MAX_STEPS}",
)
_HANDS = "tests.launchers.known_options:Hands"
_FIXTURE = pathlib.Path(__file__).parents[1] / "fixtures" / "analysis_v1"


class AnalyseTest(parameterized.TestCase):
  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    cls.root = pathlib.Path(
      cls.enterClassContext(tempfile.TemporaryDirectory())
    )
    cls.agent = cls.root / "agent.npz"
    known_options.save(cls.agent)
    for name in ("scissors_0", "rock_0", "rock_1", "paper_0"):
      path = cls.root / "still" / f"{name}.npz"
      known_options.save(path, still=True, resource=name[:-2])
    status, cls.printed = in_process.run(
      analyse,
      f"--player={cls.agent}",
      f"--opponents={cls.root / 'still'}",
      f"--output={cls.root / 'out'}",
      "--episodes=60",
      "--traces=1",
      *_SMALL,
    )
    assert status == 0, cls.printed
    cls.analysis = option_profiles.read(cls.root / "out")

  def means(self, measure):
    """Returns [options, groups]."""
    forced = [p for p in self.analysis.profiles if p.option is not None]
    return np.reshape([p.measures[measure].mean for p in forced], (5, 3))

  def record(self, player, opponent, seed=0):
    game = known_options.game()
    (player,), (opponent,) = (
      players.load(str(name), game.spec) for name in (player, opponent)
    )
    return option_probe.record(game, player, "group", opponent, seed)

  def test_groups_opponents_by_resource(self):
    sizes = [(name, len(each)) for name, each in self.analysis.groups.items()]
    self.assertEqual(sizes, [("rock", 2), ("paper", 1), ("scissors", 1)])
    self.assertEqual({p.episodes for p in self.analysis.profiles}, {60})

  @parameterized.parameters(enumerate(rules.RESOURCES))
  def test_recovers_the_collectors(self, option, resource):
    collected = self.means(resource)
    self.assertGreater(collected[option].min(), 0.3)
    np.testing.assert_array_equal(np.delete(collected, option, axis=0), 0)

  def test_recovers_the_tagger(self):
    for measure in ("tags", "confrontations"):
      means = self.means(measure)
      self.assertGreater(means[known_options.TAGGER].min(), 0.5)
      np.testing.assert_array_equal(
        np.delete(means, known_options.TAGGER, 0), 0
      )
    short = self.means("length") < known_options.MAX_STEPS
    self.assertEqual(np.flatnonzero(short.any(1)), [known_options.TAGGER])

  def test_recovers_the_watcher(self):
    scouted = self.means("scouted")
    np.testing.assert_array_equal(scouted.argmax(0), known_options.WATCHER)
    weights = self.means(option_profiles.MEAN_P)
    np.testing.assert_allclose(weights.sum(axis=0), 1, atol=1e-5)
    np.testing.assert_array_equal(weights.argmax(0), known_options.WATCHER)
    self.assertLess(weights[known_options.TAGGER].max(), 1e-4)

  def test_scouting_is_the_steps_with_an_opponent_in_view(self):
    game = known_options.game()
    counted = []

    def watch(_, row):
      if row.step_type[0]:  # After a step, and so not the first observation.
        view = row.observation["view"][0]
        counted.append((view >= rules.Cell.FACING_SAME).any())

    both = players.load(f"{self.agent},option=0,random", game.spec)
    totals = [
      episodes.play(game, both, [[0, 1]], seed, watch).statistics[0, 0]
      for seed in range(10)
    ]
    scouted = np.sum(totals, axis=0)[rules.STATISTICS.index("scouted")]
    self.assertBetween(sum(counted), 1, len(counted) - 1)
    self.assertEqual(scouted, sum(counted))

  def test_p_changes_on_the_step_that_the_opponent_is_seen(self):
    later = 0
    for seed in range(6):
      trace = self.record(
        self.agent, self.root / "still/rock_0.npz", seed
      ).trace
      watching = np.array(trace.p)[:, known_options.WATCHER] > 0.9
      if watching.any() and not watching[0]:
        later += 1
        events = {moment.step: moment.event for moment in trace.moments}
        self.assertEqual(
          events[watching.argmax()], "p changes most; first sees an opponent"
        )
    self.assertGreater(later, 0)

  @parameterized.parameters(0, 1, 2)
  def test_q_follows_what_the_opponent_holds(self, resource):
    opponent = f"{self.agent},option={resource}"
    q = np.array(
      [self.record(self.agent, opponent, s).trace.q for s in range(4)]
    )
    np.testing.assert_allclose(q[:, 0, :3], 1 / 3, atol=1e-3)
    self.assertGreater(q[:, -1, resource].max(), 0.99)
    self.assertLess(np.delete(q, resource, axis=2).max(), 0.34)

  def test_an_agent_without_q_is_traced_without_it(self):
    known_options.save(self.root / "mix.npz", critic="own")
    self.assertIsNone(self.record(self.root / "mix.npz", "random").trace.q)

  def test_writes_figures_and_a_gif_of_the_whole_episode(self):
    out = self.root / "out"
    names = [f"options.{suffix}" for suffix in ("json", "csv", "svg", "pdf")]
    names += [f"episode_1_rock.{s}" for s in ("gif", "csv", "svg", "pdf")]
    self.assertCountEqual([path.name for path in out.glob("[!.]*")], names)
    (trace,) = self.analysis.traces
    with Image.open(out / "episode_1_rock.gif") as gif:
      self.assertEqual(gif.n_frames, len(trace.p) + 1)
    table = np.loadtxt(out / "episode_1_rock.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table[:, 1:], np.hstack([trace.p, trace.q]))
    self.assertRegex(self.printed, r"option 4 +scissors +40.0 ")

  def test_own_policies_in_an_own_game(self):
    out = self.root / "hands"
    paper = "tests.launchers.hands:Hand,low=1"
    opre.analyse(
      f"{_HANDS},random",
      paper,
      game=hands.Game(),
      episodes=4,
      traces=1,
      output=out,
    )
    own, flat = (option_profiles.read(out / f"player_{i}") for i in (0, 1))
    for measure, means in (("return", [-1, 0, 1]), ("mean_p", [0.5, 0.3, 0.2])):
      found = [profile.measures[measure].mean for profile in own.profiles[:3]]
      np.testing.assert_allclose(found, means)
    self.assertEqual(own.traces[0].p, [[0.5, 0.3, 0.2]])
    self.assertEqual([p.policy for p in flat.profiles], ["unforced"])

  def test_the_manuals_policy(self):
    scope = {}
    exec(manual.blocks("docs/analyse.md")[0], scope)
    game = known_options.game()
    made = [scope["WalkOrTag"](game.spec, k) for k in (None, 0, 1)]
    player, *forced = (policy.Player("own", each) for each in made)
    groups = option_probe.grouped(players.load("random", game.spec))
    walk, tag, _ = option_probe.profiles(game, player, forced, groups, 8, 0)
    self.assertEqual(walk.measures["tags"].mean, 0)
    self.assertEqual(tag.measures["tags"], tag.measures["length"])

  @parameterized.parameters(
    (["--player="], "Name a player"),
    (["--player=AGENT,option=1"], "leave `option` out"),
    (["--opponents=puer"], "Did you mean 'pure'"),
    (["--episodes=0"], "--episodes"),
    (["--output=AGENT"], "Cannot write"),
    (
      ["--opponents=" + ",".join(f"{_HANDS},option={k}" for k in range(17))],
      "limit is 16",
    ),
  )
  def test_refuses(self, arguments, message):
    arguments = ["--player=AGENT", "--opponents=random", *arguments]
    typed = [each.replace("AGENT", str(self.agent)) for each in arguments]
    status, printed = in_process.run(analyse, *typed)
    self.assertEqual(status, 2)
    self.assertIn(message, printed)

  def test_refuses_a_p_that_is_no_distribution(self):
    game = known_options.game()
    (player,) = players.load(_HANDS, game.spec)
    player.policy._p = (2.0, -1.0)
    with self.assertRaisesRegex(errors.UserError, "sum to 1"):
      option_probe.record(game, player, "self", player, 0)

  def test_reads_format_1(self):
    analysis = option_profiles.read(_FIXTURE)
    self.assertEqual(analysis.profiles[0].measures["length"].mean, 40)
    picture = Image.open(io.BytesIO(analysis.traces[0].moments[0].png))
    self.assertEqual(picture.format, "PNG")

  @parameterized.parameters(
    ("{", "damaged"),
    ('{"format_version": 1}', "damaged"),
    ('{"format_version": 3}', "Upgrade"),
  )
  def test_refuses_other_files(self, text, message):
    (self.root / option_profiles.FILE).write_text(text)
    with self.assertRaisesRegex(errors.UserError, message):
      option_profiles.read(self.root)


if __name__ == "__main__":
  absltest.main()
