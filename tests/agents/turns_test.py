"""What a learner gets from a turn-based game, and what a policy cannot see."""

import collections
import importlib.util
import itertools
import types
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.agents import behaviour
from opre.agents import players
from opre.agents import table
from opre.core import game as game_lib
from opre.core import policy
from opre.play import episodes
from tests.agents import rigs
from tests.agents import tiny
from tests.environments.external import relay
from tests.opre.networks import samples


def _rig(game, **changes):
  return rigs.Rig(tiny.run(**changes), environments.make(game))


class UnrollsTest(parameterized.TestCase):
  @parameterized.parameters(1, 5)
  def test_rows_are_own_turns_with_the_rewards_between_them(self, length):
    rig = _rig(relay.NAME, learner={"unroll_length": length})
    relay.LEDGER.clear()
    seen, seats = collections.Counter(), collections.defaultdict(set)
    for member, unrolls in enumerate(rig.play(20).unrolls):
      for unroll in unrolls:
        self.assertEqual(unroll.step_type.shape, (length + 1, 8))
        for t, b in np.ndindex(length, 8):
          seed, seat, move = unroll.observation["trace"][t, b].tolist()
          episode, kind = relay.LEDGER[seed], unroll.step_type[t, b]
          if kind == game_lib.LAST:  # The only row that does not act.
            self.assertTrue(episode.is_cut and episode.turns(seat))
            continue
          seen[seed, seat, move] += 1
          seats[member].add(seat)
          turns = episode.turns(seat)
          turn, is_last = turns.index(move), move == turns[-1]
          ends = is_last and not episode.is_cut
          then = game_lib.LAST if is_last else game_lib.MID
          expected = [
            game_lib.MID if turn else game_lib.FIRST,
            episode.actions[turns[turn - 1]] if turn else -1,
            episode.actions[move],
            [[seed, other, move] for other in range(3) if other != seat],
            episode.earned(seat, move),
            float(not ends),
            game_lib.FIRST if ends else then,
          ]
          found = [
            kind,
            unroll.previous_action[t, b],
            unroll.action[t, b],
            unroll.concealed["trace"][t, b].tolist(),
            unroll.reward[t + 1, b],
            unroll.discount[t + 1, b],
            unroll.step_type[t + 1, b],
          ]
          self.assertEqual(found, expected)
    self.assertEqual(set(seen.values()), {1})
    self.assertEqual(seats, {0: {0, 1, 2}, 1: {0, 1, 2}})
    # All that is missing are the rows of unrolls that are not yet sent.
    moves = sum(len(episode.actions) for episode in relay.LEDGER.values())
    self.assertLessEqual(moves - len(seen), 2 * (16 + 8) * (length + 1))

  def test_the_learner_replays_the_memory_that_acted(self):
    rig = _rig(relay.NAME, population_size=1).play(6)
    for unroll in rig.unrolls[0][-2:]:
      outputs = rig.networks[0](samples.tensors(unroll))
      x = samples.context("pure_mix", outputs, unroll, rig.run.loss)
      acted = unroll.step_type <= game_lib.MID
      replayed = x.chosen(x.log_pi).numpy()
      np.testing.assert_allclose(
        replayed[acted], unroll.log_prob[acted], atol=1e-4
      )


class Calling:
  """Takes the first of these actions that is legal, whatever its cards."""

  def __init__(self, *actions):
    self._actions = np.array(actions)

  def initial_state(self, num_seats):
    return ()

  def step(self, observation, first, state, rng):
    legal = observation[game_lib.ACTION_MASK][:, self._actions]
    return self._actions[legal.argmax(axis=1)], state


def _openspiel_deals(cards):
  """Has chance pick these of six cards: seat 0's, seat 1's and the board's."""
  left, uniforms = list(range(6)), []
  for card in cards:
    uniforms.append((left.index(card) + 0.5) / len(left))
    left.remove(card)
  return mock.patch(
    "opre.environments.openspiel.batches.random.Random",
    lambda _: types.SimpleNamespace(random=iter(uniforms).__next__),
  )


def _rlcard_deals(cards):
  def shuffle(dealer):
    dealer.deck = [dealer.deck[card] for card in reversed(cards)]

  return mock.patch("rlcard.games.leducholdem.Dealer.shuffle", shuffle)


@absltest.skipUnless(importlib.util.find_spec("rlcard"), "needs the classics")
class CardsTest(parameterized.TestCase):
  def test_episodes_of_three_moves_leave_no_padding(self):
    for unroll in _rig("openspiel:kuhn_poker").play(4).unrolls[0]:
      self.assertLessEqual(unroll.step_type.max(), game_lib.MID)

  @parameterized.parameters(
    ("openspiel:leduc_poker", _openspiel_deals, Calling(1)),
    ("pettingzoo.classic.leduc_holdem_v4:env", _rlcard_deals, Calling(0, 3)),
  )
  def test_the_others_card_never_changes_an_action(self, name, deals, caller):
    rig = _rig(name, population_size=1)
    agent = table.get(rig.run.agent)
    forward = players.make_forward(agent, rig.architecture, rig.weights[0])
    acts = behaviour.Behaviour(forward)
    both = [policy.Player("network", acts), policy.Player("caller", caller)]

    def play(seat, own, other, board):
      """Returns the network's choices, and what its critic saw."""
      choices, hindsight = [], []

      def watch(loop, step):
        turn = step.step_type[:6] <= game_lib.MID
        state = loop._blocks[0][0].state
        for array in (state.action, state.log_prob, state.p):
          choices.append(array[turn].tolist())
        concealed = step.frame.concealed_from(step.slot[:6][turn])
        hindsight.extend(array.tolist() for array in concealed.values())

      cards = (other, own, board) if seat else (own, other, board)
      with deals(cards):
        episodes.play(rig.game, both, [[seat, 1 - seat]] * 6, 0, watch)
      return choices, hindsight

    for seat, (own, board) in itertools.product((0, 1), ((0, 2), (4, 5))):
      others = sorted({*range(6)} - {own, board})
      choices, hindsight = zip(
        *(play(seat, own, other, board) for other in others), strict=True
      )
      self.assertEqual(choices, choices[:1] * 4)
      self.assertNotEqual(hindsight[0], hindsight[-1])
      self.assertNotEqual(play(seat, 3, 1, board)[0], choices[0])


if __name__ == "__main__":
  absltest.main()
