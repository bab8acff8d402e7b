"""How often each action is taken, and the probability that is recorded."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre.agents import behaviour
from opre.core import game
from opre.networks.cpu import forward

_SEATS = 20_000
_ETA = np.array([[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]])
_DISJOINT = np.array([[1, 1e-20, 1e-20], [1e-20, 1e-20, 1]])
_FIRST, _LATER = np.ones(_SEATS, bool), np.zeros(_SEATS, bool)


class _Fixed:
  """A network whose p and eta a test sets."""

  num_options, num_codes = 2, 0

  def __init__(self, p, eta):
    self.p, self.eta = p, eta

  def initial_state(self, num_seats):
    return ()

  def __call__(self, observation, previous_action, first, state):
    self.previous_action = previous_action
    logits = (
      np.repeat(3 + np.log([x], dtype=np.float32), len(first), axis=0)
      for x in (self.p, self.eta)
    )
    return forward.Logits(*logits), state


class BehaviourTest(parameterized.TestCase):
  def start(self, eta, **arguments):
    self.network = _Fixed([0.3, 0.7], eta)
    self.policy = behaviour.Behaviour(self.network, **arguments)
    self.state = self.policy.initial_state(_SEATS)
    self.rng = np.random.default_rng(0)

  def step(self, first, **observation):
    actions, self.state = self.policy.step(
      observation, first, self.state, self.rng
    )
    return actions

  def assert_shares(self, actions, expected):
    shares = np.bincount(actions, minlength=3) / len(actions)
    np.testing.assert_allclose(shares, expected, atol=0.015)

  def assert_recorded(self, expected):
    np.testing.assert_allclose(np.exp(self.state.log_prob), expected, 1e-5)

  @parameterized.named_parameters(
    ("mixture", {}, [0.24 + 0.07, 0.1, 0.03 + 0.56]),
    ("forced", {"option": 0}, _ETA[0]),
    ("forced_and_held", {"option": 1, "hold_option": True}, _ETA[1]),
  )
  def test_frequencies_and_recorded_probabilities(self, arguments, expected):
    self.start(_ETA, **arguments)
    for first in (_FIRST, _LATER):
      actions = self.step(first)
      self.assert_shares(actions, expected)
      self.assert_recorded(np.take(expected, actions))
    np.testing.assert_allclose(self.state.p[0], [0.3, 0.7], 1e-5)

  def test_a_held_option_is_a_sample_of_p_and_its_probability_is_recorded(self):
    self.start(_DISJOINT, hold_option=True)
    held = self.step(_FIRST) // 2
    self.assert_shares(held, [0.3, 0.7, 0])
    self.network.eta = _ETA
    actions = self.step(_LATER)
    self.assert_shares(actions[held == 1], _ETA[1])
    self.assert_recorded(_ETA[held, actions])

  @parameterized.parameters((False, True), (True, False))
  def test_options_switch_in_an_episode_unless_held(self, hold, switches):
    self.start(_DISJOINT, hold_option=hold)
    restarts = np.arange(_SEATS) % 2 == 0
    changed = self.step(_FIRST) != self.step(restarts)
    chance = 2 * 0.3 * 0.7
    self.assertAlmostEqual(changed[restarts].mean(), chance, delta=0.02)
    self.assertAlmostEqual(
      changed[~restarts].mean(), chance * switches, delta=0.02 * switches
    )

  def test_a_held_option_follows_the_evidence_and_no_further(self):
    self.start(_DISJOINT, hold_option=True)
    before = self.step(_FIRST)
    self.network.p = [0.6, 0.4]
    after = self.step(_LATER)
    self.assert_shares(after, [0.6, 0, 0.4])
    np.testing.assert_array_equal(after[before == 0], 0)

  def test_a_random_option_is_uniform_and_lasts_whatever_p_says(self):
    self.start(_DISJOINT, random_option=True)
    before = self.step(_FIRST)
    self.assert_shares(before, [0.5, 0, 0.5])
    self.network.p = [0.999, 0.001]
    np.testing.assert_array_equal(self.step(_LATER), before)
    changed = self.step(_FIRST) != before
    self.assertAlmostEqual(changed.mean(), 0.5, delta=0.02)

  def test_seats_that_start_together_can_share_an_option_and_a_code(self):
    self.start(_DISJOINT, random_option=True, together=True)
    self.network.num_codes = 3
    drawn = set()
    for _ in range(60):
      actions = self.step(_FIRST)
      drawn.add((*np.unique(actions), *np.unique(self.state.code)))
    self.assertEqual(drawn, {(a, code) for a in (0, 2) for code in range(3)})

  def test_each_option_is_masked_before_they_are_mixed(self):
    self.start(_ETA)
    mask = np.tile([True, True, False], (_SEATS, 1))
    actions = self.step(_FIRST, **{game.ACTION_MASK: mask})
    mu = np.array([0.3 * 8 / 9 + 0.7 / 2, 0.3 / 9 + 0.7 / 2])
    self.assert_shares(actions, [*mu, 0])
    self.assert_recorded(mu[actions])

  def test_the_previous_action_does_not_cross_episodes(self):
    self.start(_ETA)
    actions, restarts = self.step(_FIRST), np.arange(_SEATS) % 2 == 0
    self.step(restarts)
    np.testing.assert_array_equal(
      self.network.previous_action, np.where(restarts, -1, actions)
    )


if __name__ == "__main__":
  absltest.main()
