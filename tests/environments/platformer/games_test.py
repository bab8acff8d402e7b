"""The platformer's levels, and the contest's rules on them."""

import hashlib

from absl.testing import absltest
from absl.testing import parameterized
from dm_env import test_utils
from gymnasium.utils import env_checker
import numpy as np

from opre import environments
from opre.core import errors
from opre.core import transfer
from opre.environments.platformer import levels
from opre.environments.platformer import physics
from opre.environments.platformer import pictures
from opre.environments.platformer import zones
from tests.oracles import route_search

_ALL = [name for names in levels.SPLIT for name in names]
_WAIT, _LEFT, _RIGHT, _JUMP = 0, 1, 2, 7


def _play(actions, seed=0, game="platformer", **rules):
  env = environments.single_seat_env(game, seed=seed, **rules)
  steps = [env.reset()]
  for action in actions:
    steps.append(env.step(action))
    if steps[-1].last():
      break
  return steps


class LevelsTest(parameterized.TestCase):
  def test_the_split_has_the_contests_shape_and_no_overlap(self):
    split = levels.SPLIT
    self.assertEqual(list(map(len, split)), [47, 11, 11, 3])
    self.assertLen(split.zones, 27)
    layouts = {levels.tiles(n, v).tobytes() for n in _ALL for v in (1, 2)}
    self.assertLen(layouts, 2 * 72)
    for name in split.validation + split.test + split.unseen:
      self.assertEqual(
        transfer.zone(name) in split.zones, name not in split.unseen
      )

  @parameterized.parameters((1, "7c6a59a7acba9342"), (2, "60ed54c3f0b17bd1"))
  def test_they_are_frozen(self, version, expected):
    """Published scores are on exactly these. A change needs new names."""
    digest = hashlib.sha256()
    for name in _ALL:
      zone = zones.get(levels.zone_index(name))
      digest.update(repr((name, zone)).encode())
      digest.update(levels.tiles(name, version).tobytes())
    self.assertEqual(digest.hexdigest()[:16], expected)

  @parameterized.parameters(*environments.PLATFORMERS.items())
  def test_every_level_can_be_finished_for_the_whole_reward(
    self, game, version
  ):
    for name in _ALL:
      route = route_search.route(name, version)
      self.assertIsNotNone(route, name)
      _, *steps = _play(route, game=game, levels=name, sticky=0)
      self.assertEqual((len(steps), steps[-1].discount), (len(route), 0), name)
      self.assertAlmostEqual(
        sum(step.reward for step in steps),
        9000 + 1000 * (1 - len(route) / 4500),
        delta=0.1,
      )

  def test_a_detour_cannot_be_passed_without_going_back(self):
    for wanted in (True, False):
      name = next(n for n in _ALL if levels.needs_backtracking(n, 1) == wanted)
      route = route_search.route(name, 1, forwards_only=True)
      self.assertEqual(route is None, wanted, name)

  @parameterized.parameters(("roll", (0, 1, 2, 7)), ("dash", (0, 1, 2, 4, 7)))
  def test_a_gate_needs_its_zones_own_move(self, move, other_actions):
    name = next(
      name
      for name in _ALL
      if getattr(zones.get(levels.zone_index(name)).mechanics, move)
      and levels.GATE in levels.tiles(name, 1)[:, :20]
    )
    self.assertIsNone(route_search.route(name, 1, other_actions))

  @parameterized.parameters(0, 1)
  def test_a_trap_looks_the_same_whether_it_must_or_must_not_be_jumped(
    self, kind
  ):
    zone, seen = zones.get(0), []
    mechanics = np.array(zone.mechanics, np.int32)
    for floor_kills in (False, True):
      tiles = np.zeros((levels.HEIGHT, 30), np.uint8)
      tiles[:3] = levels.GROUND
      tiles[2, 8] = levels.TRAP_FLOORS[kind][floor_kills]
      tiles[4:, 8] = levels.TRAP_AIRS[kind][not floor_kills]
      body, picture = np.zeros(7, np.int32), np.zeros((32, 32), np.uint8)
      for jumps in (False, True):
        physics.start(body)
        pictures.draw(body, tiles, np.array(zone.patterns, np.int32), picture)
        outcome = physics.ALIVE
        while outcome == physics.ALIVE and body[physics.X] < 10 * zones.TILE:
          leaps = jumps and body[physics.X] > 6.5 * zones.TILE
          action = _JUMP if leaps else _RIGHT
          outcome = physics.advance(body, tiles, mechanics, action)
        self.assertEqual(outcome == physics.ALIVE, jumps == floor_kills)
      seen.append(picture)
    np.testing.assert_array_equal(*seen)
    self.assertEqual(picture.max(), 11 + kind)  # The trap is in view.


class RulesTest(parameterized.TestCase):
  def test_going_back_is_negative_and_a_time_out_is_a_cut_off(self):
    steps = _play([_LEFT] * 9, max_steps=5)
    self.assertLen(steps, 6)
    self.assertLess(steps[-1].reward, 0)
    self.assertEqual(steps[-1].discount, 1)

  def test_a_lost_life_ends_the_episode(self):
    name = next(
      n for n in _ALL if not levels.tiles(n, 1)[:, 8:11].any()
    )  # A pit.
    steps = _play([_RIGHT] * 99, levels=name, sticky=0)
    self.assertEqual((steps[-1].last(), steps[-1].discount), (True, 0))
    self.assertLess(sum(step.reward for step in steps[1:]), 1000)

  def test_a_quarter_of_actions_begin_a_frame_late(self):
    games = environments.load_batched(
      "platformer", num_games=2000, seed=0, levels=_ALL[0], frame_size=16
    )
    games.reset()
    rewards = games.step(np.full((2000, 1), _RIGHT)).reward
    self.assertLen(np.unique(rewards), 2)
    self.assertAlmostEqual((rewards < rewards.max()).mean(), 0.25, delta=0.03)

  def test_frames_are_stacked_oldest_first_and_are_the_callers_own(self):
    seen = [s.observation["pixels"] for s in _play([_JUMP, _WAIT, _RIGHT])]
    self.assertLen(np.unique(seen[0], axis=2)[0, 0], 1)
    for before, after in zip(seen, seen[1:], strict=False):
      np.testing.assert_array_equal(before[..., 1:], after[..., :-1])
      self.assertTrue((before != after).any())

  def test_a_seed_repeats_whatever_the_batch(self):
    actions = np.random.default_rng(0).integers(8, size=(60, 5, 1))

    def rewards(count, seed):
      games = environments.load_batched("platformer", count, seed)
      games.reset()
      return [games.step(row[:count]).reward[0, 0] for row in actions]

    self.assertEqual(rewards(1, seed=3), rewards(5, seed=3))
    self.assertNotEqual(rewards(1, seed=3), rewards(1, seed=4))

  def test_gymnasium_accepts_it_and_it_renders(self):
    env = environments.gymnasium_env("platformer", render_mode="rgb_array")
    env_checker.check_env(env, skip_render_check=True)
    env.reset(seed=0)
    self.assertEqual(env.render().shape, (192, 192, 3))

  @parameterized.parameters(
    ({"levels": "zone00.act9"}, "zone00.act"),
    ({"levels": []}, "levels"),
    ({"frame_size": 2}, "frame_size"),
    ({"stickey": 0}, "sticky"),
  )
  def test_bad_settings_are_named(self, rules, expected):
    with self.assertRaisesRegex(errors.UserError, expected):
      environments.make("platformer", **rules)


class DmEnvTest(test_utils.EnvironmentTestMixin, absltest.TestCase):
  def make_object_under_test(self):
    return environments.single_seat_env("platformer", seed=0, max_steps=8)


if __name__ == "__main__":
  absltest.main()
