"""What reaches a learner, checked against the game's own ledger."""

import collections
import itertools
import pathlib
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
from scipy import special
from scipy import stats
import tree

from opre import environments
from opre.agents import diagnostics
from opre.agents import past
from opre.core import architecture
from opre.core import game
from opre.experiments.training import graph
from opre.networks.cpu import forward
from opre.runs import folder as folder_lib
from tests.agents import rigs
from tests.agents import tiny
from tests.agents import tracing
from tests.opre.networks import samples

_SIGNED = "tests.agents.tracing:Constant,action="


def _learned(unroll):
  """Yields the (t, b) and the trace of each row that is learned from."""
  for row in zip(*np.nonzero(unroll.step_type[:-1] <= game.MID), strict=True):
    yield row, tuple(unroll.observation["trace"][row].tolist())


def _owners(rig):
  """Maps each (game, episode, seat) in any queue to the members that got it."""
  owners = collections.defaultdict(set)
  for member, unrolls in enumerate(rig.unrolls):
    for unroll in unrolls:
      for _, trace in _learned(unroll):
        owners[trace[:3]].add(member)
  return owners


def _frozen_actions(rig):
  """For each episode that is over, the actions in each seat of no member."""
  owners = _owners(rig)
  return {
    key: {
      seat: set(actions)
      for seat, actions in enumerate(episode.actions)
      if (*key, seat) not in owners
    }
    for key, episode in rig.game.ledger.items()
    if episode.is_over
  }


def _context(rig, unroll, member=0):
  outputs = rig.networks[member](samples.tensors(unroll))
  return samples.context(rig.run.agent, outputs, unroll, rig.run.loss)


class _Case(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.path = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))

  def assert_follows(self, counts, shares):
    counts, shares = np.ravel(counts), np.ravel(shares)
    self.assertGreater(counts.sum(), 300)
    expected = counts.sum() * shares / shares.sum()
    self.assertGreater(stats.chisquare(counts, expected).pvalue, 1e-3, counts)

  def assert_is_the_ledger(self, rig, pay=None):
    """Each step of a member's seat is in one queue, once and unaltered."""
    ledger, spec = rig.game.ledger, rig.game.spec
    seen = collections.Counter()
    for member, unrolls in enumerate(rig.unrolls):
      for unroll in unrolls:
        for (t, b), (g, e, seat, step) in _learned(unroll):
          seen[g, e, seat, step] += 1
          episode = ledger[g, e]
          actions = [-1, *episode.actions[seat]]
          is_last = step + 1 == episode.lengths[seat]
          others = [[g, e, p, step] for p in range(spec.num_players)]
          own = others.pop(seat)
          expected = [
            game.MID if step else game.FIRST,
            actions[step : step + 2],
            [[-x for x in own]] if spec.concealed else others,
            [g, e, seat, step + 1],
            game.LAST if is_last else game.MID,
            episode.rewards[step + 1, seat] + (pay[member] if pay else 0),
            episode.discount if is_last else 1,
          ]
          (concealed,) = unroll.concealed.values()
          found = [
            unroll.step_type[t, b],
            [unroll.previous_action[t, b], unroll.action[t, b]],
            concealed[t, b].tolist(),
            unroll.observation["trace"][t + 1, b].tolist(),
            unroll.step_type[t + 1, b],
            unroll.reward[t + 1, b],
            unroll.discount[t + 1, b],
          ]
          self.assertEqual(found, expected)
    owners = _owners(rig)
    self.assertEqual({len(members) for members in owners.values()}, {1})
    played = [
      (*key, seat, step)
      for key, episode in ledger.items()
      for seat, actions in enumerate(episode.actions)
      for step in range(len(actions))
      if (*key, seat) in owners or rig.run.opponents == "self"
    ]
    self.assertGreater(len(played), 200)
    self.assertEqual(seen, collections.Counter(played))

  def assert_logs_the_games_figures(self, rig):
    owners = _owners(rig)
    for member, unrolls in enumerate(rig.unrolls):
      rows = [
        [
          episode.rewards[:, seat].sum(),
          episode.t,
          episode.statistics(episode.t)[seat, 0],
        ]
        for key, episode in rig.game.ledger.items()
        for seat in range(rig.game.spec.num_players)
        if episode.is_over and owners[(*key, seat)] == {member}
      ]
      sums = np.concatenate([unroll.episodes for unroll in unrolls])
      logged = diagnostics.episodes(
        unrolls[0]._replace(episodes=sums), rig.game.spec
      )
      self.assertLen(rows, logged["episodes"])
      np.testing.assert_allclose(
        [logged[f"episode_{name}"] for name in ("return", "length", "moves")],
        np.mean(rows, axis=0),
      )


class TransitionsTest(_Case):
  @parameterized.named_parameters(
    ("two_players", {}, {}),
    ("players_that_leave_early", {"num_players": 5}, {}),
    ("one_player", {"num_players": 1, "secret": True}, {}),
    ("named_concealed_input", {"secret": True}, {}),
    ("frozen_opponents", {"num_players": 3}, {"opponents": "random"}),
    ("unrolls_of_one_step", {}, {"learner": {"unroll_length": 1}}),
  )
  def test_each_is_learned_once_and_logged_as_it_was(self, rules, changes):
    rig = rigs.Rig(tiny.run(**changes), tracing.Game(**rules)).play(16)
    self.assert_is_the_ledger(rig)
    self.assert_logs_the_games_figures(rig)

  @absltest.skipUnless(graph.has_reverb(), "Reverb has no build here.")
  def test_through_reverb_with_more_batches_at_once_than_a_queue_holds(self):
    from opre.agents import reverb_queue

    servers = [reverb_queue.Server(1, str(self.path)) for _ in range(2)]
    for server in servers:
      self.addCleanup(server.close)
    run = tiny.run(acting={"batches": 3})
    rig = rigs.Rig(run, tracing.Game(), servers=servers).play(5)
    self.assert_is_the_ledger(rig)
    in_memory = rigs.Rig(run, tracing.Game()).play(5)
    tree.map_structure(
      np.testing.assert_array_equal, rig.unrolls, in_memory.unrolls
    )

  def test_pseudo_rewards_are_learned_from_and_never_logged(self):
    run = tiny.run(acting={"pseudo_rewards": [{"moves": 10}, {"moves": -5}]})
    rig = rigs.Rig(run, tracing.Game(3, pseudo_reward=True)).play(8)
    self.assert_is_the_ledger(rig, pay=[10.25, -4.75])
    self.assert_logs_the_games_figures(rig)

  def test_a_seed_repeats_and_another_does_not(self):
    def actions(seed):
      rig = rigs.Rig(tiny.run(), tracing.Game(), seed=seed).play(2)
      return [(e.rewards.tolist(), e.actions) for e in rig.game.ledger.values()]

    self.assertEqual(actions(1), actions(1))
    self.assertNotEqual(actions(1)[0][0], actions(2)[0][0])

  def test_a_full_queue_holds_the_actor_back(self):
    rig = rigs.Rig(tiny.run(), tracing.Game())
    self.assertTrue(rig.actor.step())
    begun = len(rig.game.ledger)
    self.assertFalse(rig.actor.step())
    self.assertLen(rig.game.ledger, begun)

  def test_a_finished_member_plays_on_and_gets_no_more_unrolls(self):
    rig = rigs.Rig(tiny.run(num_steps=100), tracing.Game())
    rig.publish(0, rigs.signed(rig.weights[0], 6), updates=1, steps=100)
    rig.play(8)
    self.assertEqual([len(unrolls) for unrolls in rig.unrolls], [0, 16])
    seats = [s for e in _frozen_actions(rig).values() for s in e.values()]
    self.assertGreater(len(seats), 20)
    self.assertEqual(set().union(*seats), {6})


class LearnerAgreesTest(_Case):
  @parameterized.product(hold_option=[False, True], num_players=[2, 4])
  def test_on_p_eta_and_mu_across_all_boundaries(self, **case):
    acted = {}
    call = forward.NumpyForward.advance

    def spy(network, observation, *arguments):
      logits = call(network, observation, *arguments)
      for trace, p, eta in zip(observation["trace"], *logits, strict=True):
        acted.setdefault(tuple(trace), []).append(np.append(p, eta))
      return logits

    run = tiny.run(acting={"hold_option": case["hold_option"]})
    with mock.patch.object(forward.NumpyForward, "advance", spy):
      rig = rigs.Rig(run, tracing.Game(case["num_players"])).play(5)
    for member, unrolls in enumerate(rig.unrolls):
      for unroll in unrolls:
        outputs = rig.networks[member](samples.tensors(unroll))
        all_p, all_eta = outputs.p.numpy(), outputs.eta.numpy()
        for row, trace in _learned(unroll):
          p, eta = all_p[:, *row], all_eta[:, :, *row]
          gaps = np.abs(acted[trace] - np.append(p, eta)).max(axis=1)
          self.assertLess(gaps.min(), 1e-5)
          chances = special.softmax(eta, axis=1)[:, unroll.action[row]]
          if not case["hold_option"]:
            chances = special.softmax(p) @ chances
          gaps = np.abs(np.log(chances) - unroll.log_prob[row])
          self.assertLess(gaps.min(), 1e-5)

  def test_on_a_code_that_lasts_one_episode(self):
    run = tiny.run(agent="baseline", network={"episode_codes": 3})
    rig = rigs.Rig(run, tracing.Game()).play(20)
    codes = collections.defaultdict(set)
    for network, unrolls in zip(rig.networks, rig.unrolls, strict=True):
      for unroll in unrolls:
        eta = network(samples.tensors(unroll)).eta.numpy()[0]
        log_mu = special.log_softmax(eta, axis=0)
        for row, trace in _learned(unroll):
          code = unroll.observation[architecture.EPISODE_CODE][row]
          codes[trace[:3]].add(code)
          chosen = log_mu[unroll.action[row], *row]
          self.assertAlmostEqual(chosen, unroll.log_prob[row], delta=1e-5)
    counts = collections.Counter(code for (code,) in codes.values())
    self.assertCountEqual(counts, range(3))
    self.assertGreater(stats.chisquare(list(counts.values())).pvalue, 0.001)

  def test_later_episodes_leave_the_first_ones_targets_alone(self):
    run = tiny.run(learner={"unroll_length": 16, "batch_size": 32})
    rig = rigs.Rig(run, tracing.Game()).play(2)
    unroll = rig.unrolls[0][-1]
    is_last = unroll.step_type == game.LAST
    later = np.cumsum(is_last, axis=0) - is_last > 0
    first_last = is_last & ~later
    self.assertCountEqual(set(unroll.discount[first_last]), [0, 1])
    changed = unroll._replace(
      observation={"trace": unroll.observation["trace"] + 9 * later[..., None]},
      concealed={"trace": unroll.concealed["trace"] + later[..., None, None]},
      reward=unroll.reward + np.float32(100) * later,
    )
    a, b = (np.array(_context(rig, x).targets) for x in (unroll, changed))
    np.testing.assert_allclose(a[:, ~later], b[:, ~later], atol=1e-6)
    self.assertGreater(np.abs(a - b).max(), 10)

  @parameterized.named_parameters(
    ("tag", "rws", 7, 0), ("time_out", "rws", 0, 0), ("cut_off", "arena", 0, 1)
  )
  def test_on_how_the_real_games_end(self, name, action, discount):
    reach = {"tag_ahead": 30, "tag_side": 30}
    played = environments.make(name, max_steps=6, **reach)
    rig = rigs.Rig(tiny.run(learner={"unroll_length": 20}), played)
    for member, weights in enumerate(rig.weights):
      rig.publish(member, rigs.signed(weights, action))
    unroll = rig.play(1).unrolls[0][0]
    # With a ratio of 1, a last step's target is r + gamma * discount * V.
    x = _context(rig, unroll._replace(log_prob=unroll.log_prob - 50))
    t, b = np.nonzero(unroll.step_type[1:] == game.LAST)
    ahead = x.value.numpy()[t + 1, b]
    self.assertGreater(np.abs(ahead).max(), 0.01)
    np.testing.assert_array_equal(unroll.discount[t + 1, b], discount)
    np.testing.assert_allclose(
      x.targets.values.numpy()[t, b],
      0.5 * unroll.reward[t + 1, b] + 0.9 * discount * ahead,
      atol=1e-5,
    )
    logged = diagnostics.episodes(unroll, played.spec)
    self.assertEqual(logged["episode_length"] < 6, action == 7)


class SeatingTest(_Case):
  def test_members_meet_uniformly_and_act_by_their_own_weights(self):
    run = tiny.run(population_size=3, learner={"batch_size": 24})
    rig = rigs.Rig(run, tracing.Game())
    for member, weights in enumerate(rig.weights):
      rig.publish(member, rigs.signed(weights, member))
    owners = _owners(rig.play(30))
    pairings = np.zeros((3, 3))
    for key, episode in rig.game.ledger.items():
      if episode.is_over:
        members = [owners[(*key, seat)] for seat in range(2)]
        self.assertEqual(list(map(set, episode.actions)), members)
        pairings[tuple(map(min, members))] += 1
    self.assert_follows(pairings, np.ones(9))

  def test_frozen_opponents_are_drawn_by_weight_for_either_seat(self):
    run = tiny.run(
      opponents=",".join(_SIGNED + action for action in "0123"),
      acting={"opponent_weights": [1, 3, 0, 2]},
    )
    rig = rigs.Rig(run, tracing.Game()).play(30)
    counts = np.zeros((4, 2))
    for frozen in _frozen_actions(rig).values():
      ((seat, (action,)),) = frozen.items()
      counts[action, seat] += 1
    self.assertEqual(counts[2].sum(), 0)
    self.assert_follows(counts[[0, 1, 3]], [[1, 1], [3, 3], [2, 2]])

  @parameterized.parameters((False, 3), (True, 1))
  def test_the_most_opponents_in_one_game(self, one_opponent, most):
    run = tiny.run(
      opponents=",".join(_SIGNED + action for action in "0123"),
      acting={"one_opponent": one_opponent},
    )
    frozen = _frozen_actions(rigs.Rig(run, tracing.Game(4)).play(30))
    actions = [set().union(*each.values()) for each in frozen.values()]
    self.assertEqual(max(map(len, actions)), most)
    self.assertEqual(set().union(*actions), {0, 1, 2, 3})

  def test_new_weights_reach_their_member_and_no_frozen_opponent(self):
    path = self.path / "opponent.npz"
    rig = rigs.Rig(tiny.run(opponents=str(path)), tracing.Game())
    rig.save(path, rigs.signed(rig.weights[0], 5))
    for member, weights in enumerate(rig.weights):
      rig.publish(member, rigs.signed(weights, 5))
    rig.play(3)
    rig.publish(0, rigs.signed(rig.weights[0], 1), updates=7)
    rig.play(6)
    for unrolls, action, updates in zip(
      rig.unrolls, [1, 5], [7, 0], strict=True
    ):
      last = unrolls[-1]
      self.assertEqual({last.action[r] for r, _ in _learned(last)}, {action})
      self.assertEqual(last.updates, updates)
    seats = [s for e in _frozen_actions(rig).values() for s in e.values()]
    self.assertEqual(set().union(*seats), {5})


class PastTest(_Case):
  def rig(self, num_players=2, **acting):
    """Each snapshot takes one action: 0 to 3 for member 0, and 4 to 7 for 1."""
    run = tiny.run(acting=acting, learner={"batch_size": 16})
    folder = folder_lib.Folder(self.path)
    rig = rigs.Rig(run, tracing.Game(num_players), folder)
    for member, age in itertools.product(range(2), range(4)):
      weights = rigs.signed(rig.weights[member], 4 * member + age)
      rig.save(folder.member(member).snapshot(100 * age), weights, 100 * age)
    return rig

  @parameterized.parameters((2, 0.3), (2, 1.0), (3, 0.5))
  def test_the_later_half_takes_its_share_of_whole_episodes(self, size, share):
    rig = self.rig(size, past_share=share).play(2 * past.NUM_BLOCKS)
    early = set(rig.game.ledger)
    frozen = _frozen_actions(rig.play(50))
    seats = [s for each in frozen.values() for s in each.values()]
    self.assertEqual({len(actions) for actions in seats}, {1})
    self.assertEqual(set().union(*seats), {2, 3, 6, 7})
    taken = [len(each) for key, each in frozen.items() if key not in early]
    self.assertLess(max(taken), size)
    self.assertAlmostEqual(np.mean(taken) / (size - 1), share, delta=0.05)
    self.assert_logs_the_games_figures(rig)

  def options_played(self, num_players, **acting):
    """Returns each game's frozen seats, where option k takes action 2 + k."""
    run = tiny.run(population_size=1, acting={"past_share": 1.0, **acting})
    folder = folder_lib.Folder(self.path)
    rig = rigs.Rig(run, tracing.Game(num_players), folder)
    weights = rigs.signed(rig.weights[0], 0)
    weights["eta/b"] = 200 * np.eye(8, dtype=np.float32)[2:5].reshape(
      weights["eta/b"].shape
    )
    weights["p/b"] = np.float32([200, 0, 0])
    rig.save(folder.member(0).snapshot(100), weights, 100)
    return [list(x.values()) for x in _frozen_actions(rig.play(30)).values()]

  @parameterized.parameters((False, {2}), (True, {2, 3, 4}))
  def test_a_snapshot_follows_p_unless_its_option_is_random(self, random, seen):
    games = self.options_played(2, past_random_option=random)
    seats = list(itertools.chain(*games))
    self.assertEqual({len(actions) for actions in seats}, {1})
    self.assertEqual(set().union(*seats), seen)

  @parameterized.parameters((False, 2), (True, 1))
  def test_one_opponent_plays_one_option_in_a_game(self, one, most):
    games = self.options_played(3, past_random_option=True, one_opponent=one)
    options = [set().union(*seats) for seats in games]
    self.assertEqual(max(map(len, options)), most)
    self.assertEqual(set().union(*options), {2, 3, 4})

  def test_it_is_plain_self_play_until_a_snapshot_is_old_enough(self):
    rig = self.rig(past_share=0.5, past_after=301).play(8)
    self.assert_is_the_ledger(rig)


if __name__ == "__main__":
  absltest.main()
