"""The parts of the `discovery` recipe, and learning at any scale of rewards."""

import dataclasses
import types

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.agents import directions
from opre.agents import learner
from opre.agents import normaliser
from opre.agents import opponents
from opre.agents import population_actor
from opre.agents import queues
from opre.agents import recipe
from opre.core import architecture
from opre.core import policy
from opre.core import stages
from opre.experiments.training import member as member_lib
from opre.play import loop
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from tests.agents import rigs
from tests.agents import tiny
from tests.launchers import launches
from tests.launchers import tokens

_GAME = f"{tokens.__name__}:Tokens"


class ScaleTest(parameterized.TestCase):
  def _learn(self, stake, reward_scale):
    run = tiny.run(population_size=1, loss={"reward_scale": reward_scale})
    game = environments.make(_GAME)
    unrolls = rigs.Rig(run, game).play(6).unrolls[0]
    student = learner.Learner(game.spec, run, iter(()))
    for unroll in unrolls:
      results = student.learn(unroll._replace(reward=stake * unroll.reward))
    return student.get_variables(["network"])[0]["eta/w"], results["value"]

  def test_the_units_of_rewards_change_the_value_and_nothing_else(self):
    small, large = (self._learn(stake, "auto") for stake in (1 / 64, 1024))
    np.testing.assert_allclose(small[0], large[0], atol=1e-6)
    self.assertAlmostEqual(large[1] / small[1], 64 * 1024, delta=1)

  def test_a_given_scale_only_multiplies_the_rewards(self):
    one, same, other = self._learn(1, 4), self._learn(4, 1), self._learn(1, 1)
    np.testing.assert_allclose(one[0], same[0], atol=1e-6)
    self.assertAlmostEqual(one[1], same[1], places=5)
    self.assertGreater(np.abs(one[0] - other[0]).max(), 1e-3)

  def test_dense_rewards_are_scaled_by_their_returns(self):
    sizes = normaliser.Normaliser()
    self.assertEqual(sizes.scales().advantage, 0)
    sizes.observe_rewards(np.array([0, 2.0, -2.0]))
    self.assertEqual(sizes.scales().reward, 0.5)
    sizes.observe_targets(25.0**2, 0.0, sizes.scales())  # Returns of 50.
    self.assertEqual(sizes.scales().reward, 1 / 50)


class DirectionsTest(parameterized.TestCase):
  def _measure(self, options, features, lean):
    rng = np.random.default_rng(0)
    found = directions.Directions(options, seed=0)
    centres = lean * np.eye(options, features)
    for _ in range(400):
      option = rng.integers(options, size=500)
      x = centres[option] + 0.1 * rng.normal(size=(500, features))
      measures = found.observe(x, option)
    return found.matrix(), measures["distinctness"]

  @parameterized.parameters((3, 3), (3, 8), (4, 3))
  def test_each_option_is_drawn_towards_what_it_does(self, options, features):
    w, distinctness = self._measure(options, features, lean=1.0)
    np.testing.assert_array_equal(w[:3].argmax(axis=1), range(3))
    np.testing.assert_allclose(w.sum(axis=0), 0, atol=1e-5)
    np.testing.assert_allclose(w @ w.T @ w, w, atol=1e-5)
    self.assertGreater(distinctness, 0.8)

  @parameterized.product(options=(3, 6), seed=(0, 1, 2, 3))
  def test_each_option_starts_by_seeking_one_thing(self, options, seed):
    """Shares can rise from a third to 1, but can fall only to 0."""
    rng = np.random.default_rng(seed)
    found = directions.Directions(options, seed)
    for _ in range(100):
      shares = rng.dirichlet([2, 2, 2], size=1000)
      found.observe(shares, rng.integers(options, size=1000))
    w = found.matrix()
    self.assertLen(set(w.argmax(axis=1)), 3)
    # It is 2 when one share is sought, and 1/2 when one is avoided.
    self.assertGreater((w.max(axis=1) / -w.min(axis=1)).min(), 1.4)

  def test_options_that_change_nothing_are_not_distinct(self):
    self.assertLess(abs(self._measure(3, 50, lean=0.0)[1]), 0.02)

  def test_features_are_a_players_own_beside_a_global_view(self):
    spec = environments.make(_GAME).spec
    spec = dataclasses.replace(spec, concealed=spec.observation, exposed=spec)
    unroll = types.SimpleNamespace(
      observation={"hand": np.array([[[2, 1, 1]]])},
      concealed={"hand": np.array([[[[1, 1, 6]]]])},
    )
    network = architecture.Architecture(
      spec, tiny.NETWORK, architecture.Heads()
    )
    np.testing.assert_array_equal(
      directions.features(network, unroll), [[[0.5, 0.25, 0.25]]]
    )

  def test_a_stage_settles_when_its_measure_stops_rising(self):
    rising, flat = np.linspace(0, 1, 300), np.ones(300)
    self.assertFalse(stages.has_settled(rising, 0.05))
    self.assertFalse(stages.has_settled(flat[:50], 0.05))
    self.assertTrue(stages.has_settled(np.r_[rising, flat], 0.05))


class _Case(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = folder_lib.Folder(launches.temporary_folder(self))
    self.game = environments.make(_GAME)

  def start(self, run):
    queue = queues.InMemory()
    member = member_lib.Member(run, self.game.spec, self.folder, 0, queue)
    self.addCleanup(member._logger.close)
    actor = population_actor.PopulationActor(
      run, self.game, self.folder, [queue], 0
    )
    return member, actor


class StagesTest(_Case):
  def test_a_member_resumes_whole_in_every_stage(self):
    run = tiny.run(
      recipe="discovery",
      population_size=1,
      num_steps=20_000,
      loss={"reward_scale": "auto"},
      learner={"batch_size": 24, "momentum": 0.0},
      acting={"batches": 1},
      discovery={"learning_rate": 0.02},
    )
    member, actor = self.start(run)
    seen = []
    while not member.finished:
      actor.step()
      member.step()
      staged = member._staged
      updates = staged.counts()["updates"] - staged.began
      if updates == 5 and staged.stage not in seen:
        seen.append(staged.stage)
        member._save(snapshot=False)
        saved = checkpoints.load(self.folder.member(0))
        member, actor = self.start(run)
        self.assertEqual(member._staged.stage, staged.stage)
        self.assertLen(member._staged._measures, 5 * (len(seen) == 1))
        np.testing.assert_equal(dict(member._staged.save()), saved)
    self.assertEqual(seen, list(stages.Stage))

  def _staged(self, **discovery):
    run = tiny.run(recipe="discovery", discovery=discovery)
    return recipe.StagedLearner(self.game.spec, run, iter(()))

  def test_an_early_plateau_does_not_end_discovery(self):
    staged, updates = self._staged(), 0
    level = {"distinctness": 0.5, "separation": 0.2, "p_explains_q": 0.1}
    staged._discoverer.normaliser.sums[:] = 1  # Features have moved.
    staged._discoverer.learn = lambda _: level | {"steps": 0}
    while staged.stage == stages.Stage.DISCOVER:
      staged.learn(None)
      updates += 1
    self.assertEqual((updates, staged.found), (1000, True))

  def test_the_step_size_falls_as_the_root_of_the_second_stages_updates(self):
    staged = self._staged(full_rate_updates=10)
    staged.began = 7
    rates = [
      staged._learning_rate({"steps": 0, "updates": 7 + updates})
      for updates in (0, 10, 40, 1000)
    ]
    np.testing.assert_allclose(rates, [0.01, 0.01, 0.005, 0.001])


class PartnersTest(_Case):
  def test_discovered_past_and_present_share_the_opposing_seats(self):
    run = tiny.run(
      population_size=1,
      learner={"batch_size": 200},
      acting={"past_share": 0.2},
      discovery={"partner_share": 0.75},
    )
    rig = rigs.Rig(run, self.game)
    rig.save(self.folder.member(0).snapshot(9), rig.weights[0], 9)
    anyone = policy.Player("anyone", policy.RandomPolicy(self.game.spec))
    seated = opponents.Opponents(
      run,
      self.game.spec,
      self.folder,
      [anyone],
      False,
      np.random.default_rng(0),
    )
    blocks = [
      loop.PolicySeats(dataclasses.replace(anyone), 400),
      *seated.blocks,
    ]
    games = self.game.batch(len(seated.seating.lineup), 0)
    playing = loop.Loop(games, blocks, seated.seating, 0)
    ends = np.cumsum([block.num_seats for block in blocks])
    owners = []
    for _ in range(60):
      seated.update()
      if finished := playing.step().finished:
        owners += [*np.searchsorted(ends, finished.seats.max(axis=1), "right")]
    present, *past, discovered = np.bincount(owners) / len(owners)
    np.testing.assert_allclose(
      [present, sum(past), discovered], [0.2, 0.2, 0.6], atol=0.03
    )


if __name__ == "__main__":
  absltest.main()
