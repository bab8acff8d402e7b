"""The batch: its contract, its seeds and its input checks."""

import os
import subprocess
import sys

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.core import errors
from opre.core import game as game_lib
from tests.oracles import grid_states

# Prints game 2's views in a batch of any size, and what that took to import.
_SCRIPT = """
import sys
from opre import environments
game = environments.make("arena", max_steps=20)
assert game.spec.num_players == 5 and "numba" not in sys.modules
env = environments.load_batched("arena", 7, seed=5, max_steps=20)
for t in range(50):
  print(env.step([[t % 8] * 5] * 7).observation["view"][2].tolist())
env.games.render(2)
assert "tensorflow" not in sys.modules
"""


def _views(num_games, seed):
  env = environments.load_batched("arena", num_games, seed, max_steps=20)
  actions = [np.full((num_games, 5), t % 8) for t in range(50)]
  return np.stack([env.step(a).observation["view"] for a in actions], axis=1)


class GridGamesTest(parameterized.TestCase):
  def test_games_wait_for_a_restart(self):
    games = environments.make("rws", max_steps=2).batch(2, seed=0)
    restarts = [(0, 0), (1, 0), (0, 1), (0, 1), (0, 0), (1, 0)]
    frames = [
      games.advance(np.full((2, 2), 5), np.array(restart, bool))
      for restart in restarts
    ]
    first, mid = game_lib.FIRST, game_lib.MID
    last, idle = game_lib.LAST, game_lib.IDLE
    self.assertEqual(
      np.transpose([frame.step_type[:, 1] for frame in frames]).tolist(),
      [
        [idle, first, mid, last, idle, first],
        [idle, idle, first, first, mid, last],
      ],
    )
    for frame in frames:
      for name, spec in games.spec.observation.items():
        spec.validate(frame.observation[name][0, 0])

  def test_each_of_the_most_players_acts_once_in_a_step(self):
    games = environments.make("arena", num_players=16).batch(1, seed=0)
    grid_states.step(games, [0] * 16, restart=True)
    facing = games.scene().facing
    for t in range(1, 40):
      grid_states.step(games, [6] * 16)
      np.testing.assert_equal(games.scene().facing, (facing + t) % 4)
    tags = games.spec.statistics.index("tags")
    frame = grid_states.step(games, [7] * 16)
    self.assertEqual(frame.statistics[0, :, tags].tolist(), [1] * 16)

  def test_a_seed_gives_the_same_episodes_in_another_process_and_batch(self):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output(
      [sys.executable, "-c", _SCRIPT], text=True, env=environment
    )
    here = [str(view.tolist()) for view in _views(3, seed=5)[2]]
    self.assertEqual(printed.splitlines(), here)

  def test_games_seeds_and_episodes_differ(self):
    views = np.concatenate([_views(3, seed) for seed in (0, 1, None, None)])
    episodes = [game[start].tobytes() for game in views for start in (0, 21)]
    self.assertLen(set(episodes), 24)

  def test_the_caller_owns_frames_and_scenes(self):
    edited, plain = (environments.make("arena").batch(4, 0) for _ in range(2))
    kept, copies = [], []
    for t in range(30):
      frame = grid_states.step(edited, [1, 1, 5, 7, 4], restart=t == 0)
      kept.append(grid_states.step(plain, [1, 1, 5, 7, 4], restart=t == 0))
      np.testing.assert_equal(frame, kept[-1])
      copies.append(repr(kept[-1]))
      scene = vars(edited.scene()).values()
      for array in (*frame, *frame.observation.values(), *scene):
        if isinstance(array, np.ndarray):
          array.fill(1)
    self.assertEqual([repr(frame) for frame in kept], copies)

  @parameterized.parameters(
    ([[1, 8]], [False], "action 8 is out of range; use 0 to 7"),
    ([[-1, 1]], [False], "action -1 is out of range"),
    ([1, 1], [False], r"shape \(1, 2\), not \(2,\)"),
    ([[1], [1, 1]], [False], "shape"),
    ([[1.0, 1.0]], [False], "integers, not float64"),
    ([["up", "up"]], [False], "integers"),
    ([[True, True]], [False], "integers"),
    (None, [False], "integers"),
    ([[1, 1]], [1], "restart must be booleans"),
    ([[1, 1]], [True, True], r"restart.*shape \(1,\)"),
  )
  def test_bad_input_leaves_the_game_as_it_was(self, actions, restart, message):
    hit, spared = (environments.make("rws").batch(1, 0) for _ in range(2))
    for games in (hit, spared):
      grid_states.step(games, [0, 0], restart=True)
    with self.assertRaisesRegex(errors.UserError, message):
      hit.advance(actions, restart)
    np.testing.assert_equal(hit._state, spared._state)

  def test_any_integer_array_is_accepted(self):
    plain, odd = (environments.make("rws").batch(3, 0) for _ in range(2))
    for t in range(10):
      actions = (np.arange(6).reshape(2, 3).T + t) % 8
      restart = np.broadcast_to(t == 0, 3)
      np.testing.assert_equal(
        odd.advance(actions.astype(">u2"), restart),
        plain.advance(actions.tolist(), restart.tolist()),
      )

  @parameterized.parameters(
    (0, 0, "num_games"),
    (2.0, 0, "num_games"),
    (10**12, 0, "num_games.*1,000,000"),
    (1, "0", "seed"),
    (1, 0.5, "seed"),
  )
  def test_a_bad_batch_is_refused(self, num_games, seed, message):
    with self.assertRaisesRegex(errors.UserError, message):
      environments.load_batched("rws", num_games, seed)

  @parameterized.parameters((0, "not begun"), (2, "no game 2"), (-1, "no game"))
  def test_a_scene_needs_a_game(self, g, message):
    with self.assertRaisesRegex(errors.UserError, message):
      environments.make("rws").batch(2, 0).scene(g)


if __name__ == "__main__":
  absltest.main()
