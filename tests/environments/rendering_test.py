"""Pictures, text and GIFs."""

import itertools
import pathlib
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
from PIL import Image
from PIL import ImageSequence

from opre import environments
from opre.core import errors
from opre.core import policy
from opre.environments import gifs
from opre.environments import matches
from opre.environments import rendering
from opre.environments import sprites
from opre.environments.viewer import text_rendering
from tests.oracles import grid_states


def _scene(other=(1, 2), inventory=None):
  """Player 0 faces east from the left edge, and has just tagged."""
  floor = [".....r", "..p...", "#....s"]
  games = grid_states.staged(
    "rws", [(0, 0), other], [1, 2], inventory, map=floor, tag_ahead=1
  )
  grid_states.step(games, [7, 0])
  return games.scene()


def _colours(picture, row, column):
  cell = picture[20 * row : 20 * row + 20, 20 * column : 20 * column + 20]
  return set(map(tuple, cell.reshape(-1, 3).tolist()))


def _text(glyphs):
  return ["".join(glyph.text for glyph in row) for row in glyphs]


def _random_match(name, **settings):
  game = environments.make(name, **settings)
  player = policy.Player("random", policy.RandomPolicy(game.spec))
  return matches.Match(game, [player] * game.spec.num_players, seed=0)


class RenderingTest(parameterized.TestCase):
  def test_the_map_shows_everything_in_its_place(self):
    picture = rendering.render_map(_scene(other=(2, 3)))
    expected = {
      (0, 5): sprites.RESOURCES[0],
      (1, 2): sprites.RESOURCES[1],
      (2, 5): sprites.RESOURCES[2],
      (2, 0): sprites.WALL,
      (0, 0): sprites.player_colour(0),
      (2, 3): sprites.player_colour(1),
      (1, 1): sprites.TAGGED,
      (0, 3): sprites.IN_VIEW,
      (0, 4): sprites.FLOOR,
    }
    for (row, column), colour in expected.items():
      self.assertIn(colour, _colours(picture, row + 1, column + 1))

  def test_a_view_turns_with_its_player(self):
    picture = rendering.render_view(_scene(other=(2, 3)), 0)
    self.assertEqual(_colours(picture, 0, 0), {sprites.WALL})
    self.assertIn(sprites.RESOURCES[1], _colours(picture, 1, 2))
    self.assertIn(sprites.FROZEN, _colours(picture, 0, 3))
    self.assertIn(sprites.player_colour(0), _colours(picture, 3, 1))

  def test_inventories_names_and_returns_are_shown(self):
    pictures = [
      rendering.render(_scene()),
      rendering.render(_scene(inventory=[(1, 1, 1), (1, 1, 2)])),
      rendering.render(_scene(), names=["a", "two\nlines" * 50]),
      rendering.render(_scene(), returns=[1, -1]),
    ]
    self.assertLen({picture.shape for picture in pictures}, 1)
    self.assertLen({picture.tobytes() for picture in pictures}, 4)

  def test_shapes_differ_without_colour(self):
    masks = [sprites.resource(kind, 20) for kind in range(3)]
    masks += [sprites.player(facing, "", 20) for facing in (0, 1, 2, 3, None)]
    for one, two in itertools.combinations(masks, 2):
      differing = (np.array(one) > 127) != (np.array(two) > 127)
      self.assertGreater(differing.sum(), 20)

  @parameterized.parameters(
    dict(map=".", num_players=1, view_ahead=0, view_left=0, view_right=0),
    dict(map=["." * 128] * 128, num_players=16, view_ahead=32, view_behind=32),
  )
  def test_extreme_rules_can_be_drawn(self, **settings):
    picture = _random_match("rws", **settings).render()
    self.assertEqual((picture.dtype, picture.shape[2]), (np.uint8, 3))
    self.assertBetween(max(picture.shape), 100, 1600)

  def test_text(self):
    scene = _scene(other=(2, 3))
    self.assertEqual(
      _text(text_rendering.whole_map(scene, 0))[1:-1],
      ["##>0+ . . . R ##", "##. + P . . . ##", "####. . v1. S ##"],
    )
    self.assertEqual(
      _text(text_rendering.own_view(scene, 0)),
      ["##. . > ", "##. P . ", "##+ + . ", "##^0. ##"],
    )


class GifsTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    folder = self.enter_context(tempfile.TemporaryDirectory())
    self.path = pathlib.Path(folder, "episode.gif")

  def test_a_gif_holds_every_step(self):
    pictures = list(_random_match("arena", max_steps=5).pictures())
    gifs.write(self.path, pictures, speed=20)
    with Image.open(self.path) as gif:
      frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(gif)]
    self.assertEqual([f.info["duration"] for f in frames], [50] * 5 + [1550])
    for frame, picture in zip(frames, pictures, strict=True):
      self.assertLess(abs(np.array(frame, int) - picture).max(), 32)

  @parameterized.parameters(
    (0, 10, "at least one"), (1, 0, "speed"), (3, 10, "at most 2 frames")
  )
  def test_a_refused_gif_spares_the_old_file(self, count, speed, message):
    self.path.write_text("old")
    with (
      mock.patch.object(gifs, "_MAX_PIXELS", 32),
      self.assertRaisesRegex(errors.UserError, message),
    ):
      gifs.write(self.path, [np.zeros((4, 4, 3), np.uint8)] * count, speed)
    self.assertEqual(self.path.read_text(), "old")


class _Recorder:
  """Counts its steps in its state, and always plays one action."""

  def __init__(self, action):
    self._action = action
    self.calls = []

  def initial_state(self, num_seats):
    return np.zeros(num_seats, int)

  def step(self, observation, first, state, rng):
    self.calls.append((observation["view"].tolist(), first[0], state[0]))
    return np.array([self._action]), state + 1


class MatchTest(absltest.TestCase):
  def test_each_seat_gets_its_own_view_and_state(self):
    players = [policy.Player(str(a), _Recorder(a)) for a in (5, 1)]
    match = matches.Match(environments.make("rws", max_steps=4), players, 0)
    views = [match.scene.view for _ in match.pictures()]
    for p, player in enumerate(players):
      expected = [([views[t][p].tolist()], t == 0, t) for t in range(4)]
      self.assertEqual(player.policy.calls, expected)

  def test_a_bad_action_names_its_player(self):
    players = [policy.Player(f"plays {a}", _Recorder(a)) for a in (0, 9)]
    match = matches.Match(environments.make("rws"), players, 0)
    with self.assertRaisesRegex(errors.UserError, "plays 9: action 9"):
      match.step()


if __name__ == "__main__":
  absltest.main()
