"""Players with different observations or actions."""

from absl.testing import absltest
from absl.testing import parameterized
import dm_env
from dm_env import specs
from mpe2 import simple_speaker_listener_v4
from mpe2 import simple_tag_v4
import numpy as np

from opre import environments
from opre.core import errors
from opre.core import game as game_lib
from opre.core import seeding
from opre.experiments.evaluation import evaluate_player


class Auction(dm_env.Environment):
  """A seller with prices 1 to 4, and a buyer with two answers. Actions pay."""

  def action_spec(self):
    return [specs.BoundedArray((), np.int32, 1, 4), specs.DiscreteArray(2)]

  def observation_spec(self):
    day = specs.Array((), np.float32)
    return [{"day": day, "stock": day}, {"day": day}]

  def reset(self):
    return dm_env.restart([{"day": 1, "stock": 7}, {"day": 1}])

  def step(self, actions):
    for spec, action in zip(self.action_spec(), actions, strict=True):
      spec.validate(action)
    return dm_env.termination(actions, self.reset().observation)


class RolesTest(parameterized.TestCase):
  @parameterized.parameters(
    (simple_tag_v4, ("adversary", "adversary", "adversary", "agent")),
    (simple_speaker_listener_v4, ("speaker", "listener")),
  )
  def test_each_role_gets_its_own_arrays_and_actions(self, module, roles):
    game = environments.make(f"{module.__name__}:parallel_env")
    self.assertEqual(game.spec.roles, roles)
    batch, env = game.batch(1, 0), module.parallel_env()
    actions = np.ones((1, len(roles)), int)
    batch.advance(actions, [True])
    frame = batch.advance(actions, [False])
    env.reset(seed=seeding.derive(0, 0, 2) >> 32)
    observations, rewards, *_ = env.step(dict.fromkeys(env.agents, 1))
    for p, (agent, role) in enumerate(zip(env.agents, roles, strict=True)):
      seen = {name: x[0, p] for name, x in frame.observation.items()}
      own = seen.pop(f"observation.{role}")
      np.testing.assert_array_equal(own, observations[agent])
      self.assertAlmostEqual(frame.reward[0, p], rewards[agent], places=5)
      self.assertEqual(seen.pop(game_lib.ROLE), role != roles[0])
      legal = seen.pop(game_lib.ACTION_MASK, np.ones(5))
      self.assertEqual(legal.sum(), env.action_space(agent).n)
      (others,) = seen.values()
      self.assertFalse(others.any())

  def test_equal_players_keep_the_inputs_that_stored_networks_have(self):
    spec = environments.make("mpe2.simple_spread_v4:parallel_env").spec
    self.assertEqual(
      (list(spec.observation), spec.roles), (["observation"], ())
    )

  def test_a_dm_env_is_scored_by_role(self):
    score = evaluate_player.evaluate("random", game=Auction, episodes=600)
    means = {role: each.mean_return for role, each in score.by_role.items()}
    self.assertEqual(list(means), ["player_0", "player_1"])
    np.testing.assert_allclose(list(means.values()), [2.5, 0.5], atol=0.2)

  def test_an_action_of_another_role_is_refused(self):
    batch = environments.make(f"{__name__}:Auction").batch(1, 0)
    frame = batch.advance([[0, 0]], [True])
    self.assertEqual(frame.observation["stock"].tolist(), [[7, 0]])
    with self.assertRaisesRegex(errors.UserError, "Player 1 chose action 3"):
      batch.advance([[3, 3]], [False])


if __name__ == "__main__":
  absltest.main()
