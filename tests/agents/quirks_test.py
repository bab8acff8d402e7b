"""Quirks change a partner's play in the way, and as often, as they say."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.agents import behaviour
from opre.agents import players
from opre.agents import quirks
from opre.core import game

_SEATS, _LENGTH = 600, 40


def _partner():
  spec = environments.make("rws").spec
  forward = players.load("pretrained/opre", spec)[0].policy.forward
  return behaviour.Behaviour(forward, random_option=True)


def _second_episode(acts, in_place=False, mask=None):
  """Returns its actions and options [T, N], and the last state."""
  seen = {
    "view": np.zeros((_SEATS, 4, 4), np.uint8),
    "inventory": np.ones((_SEATS, 3), np.int32),
  }
  if mask is not None:
    seen[game.ACTION_MASK] = np.tile(mask, (_SEATS, 1))
  state, rng = acts.initial_state(_SEATS), np.random.default_rng(0)
  rows = []
  for t in range(2 * _LENGTH):
    first = np.full(_SEATS, t % _LENGTH == 0)
    if in_place:
      actions = acts.advance(seen, first, np.arange(_SEATS), state, rng)
    else:
      actions, state = acts.step(seen, first, state, rng)
    rows.append((actions.copy(), state.own.option.copy()))
  return *np.transpose(rows[_LENGTH:], (1, 0, 2)), state


class QuirksTest(parameterized.TestCase):
  @parameterized.parameters(0.0, 0.4, 1.0)
  def test_the_option_changes_once_in_that_share_of_episodes(self, share):
    _, options, _ = _second_episode(quirks.Quirky(_partner(), share, 8))
    changes = (np.diff(options, axis=0) != 0).sum(axis=0)
    self.assertLessEqual(changes.max(), 1)
    # One draw in three gives the same option again.
    self.assertAlmostEqual(changes.mean(), share * 2 / 3, delta=0.07)

  def test_strong_habits_take_over_from_their_onset(self):
    actions, _, state = _second_episode(quirks.Quirky(_partner(), 0.4, 8))
    onset = state.onsets[:, 1]
    self.assertAlmostEqual(np.isfinite(onset).mean(), 0.4, delta=0.06)
    self.assertAlmostEqual(np.median(onset[onset < np.inf]), 20, delta=4)
    is_habit = (actions[..., None] == state.habits).any(axis=2)
    has_begun = np.arange(1, _LENGTH + 1)[:, None] >= onset
    self.assertTrue(is_habit[has_begun & (state.strength >= 1)].all())
    self.assertAlmostEqual(is_habit[~has_begun].mean(), 0.23, delta=0.05)

  def test_a_habit_is_never_an_illegal_action(self):
    mask = np.arange(8) % 2 == 0
    actions, _, _ = _second_episode(quirks.Quirky(_partner(), 1, 8), mask=mask)
    self.assertTrue(mask[actions].all())

  def test_advancing_in_place_plays_as_stepping_does(self):
    acts = quirks.Quirky(_partner(), 0.5, 8)
    np.testing.assert_array_equal(
      _second_episode(acts, in_place=True)[0], _second_episode(acts)[0]
    )


if __name__ == "__main__":
  absltest.main()
