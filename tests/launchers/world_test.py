"""A global view reaches only critics, and networks that 0.1.0 trained on it."""

import pathlib
import pickle
import shutil
import sys
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from opre import environments
from opre.agents import players
from opre.core import config
from opre.core import errors
from opre.core import policy
from opre.core import settings
from opre.experiments.evaluation import option_probe
from opre.experiments.training import checks
from opre.experiments.training import trainer
from opre.play import episodes
from opre.runs import folder as folder_lib
from opre.runs import snapshots
from tests import manual

_FIXTURE = manual.ROOT / "tests/fixtures/world_v1"
_GAME = "spies:Spies"


class Witness(policy.RandomPolicy):
  seen = frozenset()

  def step(self, observation, first, state, rng):
    self.seen |= observation.keys()
    return super().step(observation, first, state, rng)


class WorldTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.enter_context(
      mock.patch.object(sys, "path", [str(_FIXTURE), *sys.path])
    )
    self.game = environments.make(_GAME)
    (self.stored,) = players.load(str(_FIXTURE / "run"), self.game.spec)

  @parameterized.parameters(
    (1, "WORLD.CARDS", []),
    (2, "observation.WORLD.CARDS", ["card"]),
    (3, "WORLD.CARDS", ["card+1", "card+2"]),
  )
  def test_the_critic_gets_it_beside_the_others(self, count, name, others):
    game = environments.make(_GAME, players=count, names=["card", name])
    game = pickle.loads(pickle.dumps(game))
    frame = game.batch(8, 0).advance(np.zeros((8, count), int), [True] * 8)
    for each in (game.spec, frame):
      self.assertCountEqual(each.observation, ["card"])
      self.assertCountEqual(each.concealed, [name, *others])
    cards = [frame.observation["card"], *map(frame.concealed.get, others)]
    np.testing.assert_array_equal(
      np.concatenate(cards, axis=2), frame.concealed[name]
    )

  def test_no_other_policy_sees_it_even_beside_a_stored_one(self):
    witness = Witness(self.game.spec)
    player = policy.Player("witness", witness)
    episodes.against(self.game, self.stored, [player], 3, seed=0)
    env = environments.gymnasium_vector_env(
      _GAME, [self.stored, player], num_envs=8
    )
    env.reset(seed=0)
    self.assertCountEqual(env.step([0] * 8)[0], ["card"])
    self.assertEqual(witness.seen, {"card"})

  def test_training_on_nothing_else_is_refused(self):
    run = config.Run(game=_GAME, rules={"names": ["WORLD.CARDS"]})
    with self.assertRaisesRegex(errors.UserError, "nothing but `WORLD.`"):
      checks.prepare(run)

  def test_a_stored_player_scores_and_infers_as_it_did_in_0_1_0(self):
    random = players.load("random", self.game.spec)
    played = episodes.against(self.game, self.stored, random, 30, seed=0)
    self.assertEqual(
      "".join(f"{each:g}" for each in played.returns),
      "333344321230434433344232320433",
    )
    frame = self.game.batch(1, 0).advance([[0, 0, 0]], [True])
    np.testing.assert_allclose(
      option_probe._q(self.stored, [frame]),
      [[0.35541204, 0.34123576, 0.3033523]],
      rtol=1e-5,
    )

  @parameterized.parameters(True, False)
  def test_only_a_stored_run_trains_on_it(self, is_stored):
    path = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    if is_stored:
      shutil.copytree(_FIXTURE / "run", path, dirs_exist_ok=True)
    steps = 4011 * is_stored + 200
    run = folder_lib.Folder(_FIXTURE / "run").config()
    folder = folder_lib.Folder(path)
    trainer.train(settings.updated(run, {"num_steps": steps}), folder)
    member = folder.member(0)
    header = snapshots.load(member.snapshot(member.snapshot_steps()[-1])).header
    self.assertGreaterEqual(header.steps, steps)
    self.assertEqual("WORLD.CARDS" in header.interface, is_stored)


if __name__ == "__main__":
  absltest.main()
