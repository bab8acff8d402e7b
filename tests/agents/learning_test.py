"""OPRE learns, through the real actor, Reverb and learner."""

import dataclasses
import tempfile

from absl.testing import absltest
import numpy as np

from opre.agents import players
from opre.core import architecture
from opre.core import config
from opre.core import errors
from opre.distributed import inline
from opre.experiments.training import graph
from opre.networks import network
from opre.play import episodes
from opre.runs import folder as folder_lib
from tests.agents import gru_agent
from tests.agents import hint_game

_RUN = config.Run(
  game="hint",
  population_size=1,
  num_steps=200_000,
  launch="inline",
  network=config.Network(
    torso=(16,), lstm=16, options=3, option_units=16, hindsight=(16,)
  ),
  loss=config.Loss(
    discount=0.99,
    trace_lambda=1.0,
    reward_scale=1.0,
    entropy=0.003,
    kl_p=0.2,
    kl_q=0.0,
    option_entropy=0.1,
  ),
  learner=config.Learner(
    unroll_length=10, batch_size=64, learning_rate=5e-3, xla=False
  ),
  acting=config.Acting(batches=1, hold_option=False, past_share=0.0),
  evaluation=config.Evaluation(episodes=0),
)


class _Quiet:
  def tick(self):
    return False

  def note(self, message):
    raise AssertionError(message)


def _trained(run, arguments=""):
  """Trains on the hint game, and returns the saved player and its score."""
  game = hint_game.Game()
  with tempfile.TemporaryDirectory() as path:
    folder = folder_lib.Folder(path)
    with folder.claim(run):
      inline.launch(graph.build(run, game, folder), _Quiet())
    (player,) = players.load(path + arguments, game.spec)
  played = episodes.play(game, [player], np.zeros((1000, 1), int), seed=1)
  return player, played.returns.mean()


class LearningTest(absltest.TestCase):
  def test_one_forward_pass_acts_learns_is_saved_and_is_scored(self):
    name = "tests.agents.gru_agent:AGENT"
    run = dataclasses.replace(_RUN, agent=name, num_steps=60_000)
    self.assertGreater(_trained(run, f",agent={name}")[1], 0.9)

  def test_a_forward_pass_that_returns_no_state_is_refused(self):
    class Forgetful(gru_agent.Gru):
      def __call__(self, unroll):
        return super().__call__(unroll)._replace(state=None)

    of = architecture.Architecture(
      hint_game.Game.spec, _RUN.network, architecture.Heads()
    )
    with self.assertRaisesRegex(errors.UserError, "Forgetful must.*`state`"):
      network.build(Forgetful(of))

  def test_opre_remembers_a_hint_and_p_follows_q(self):
    player, score = _trained(_RUN)
    self.assertGreater(score, 0.95)

    types = np.arange(hint_game.TYPES, dtype=np.int32)
    q = player.policy.forward.q({"type": types[:, None]})
    self.assertCountEqual(q.argmax(axis=1), types)
    self.assertGreater(q.max(axis=1).min(), 0.9)

    state = player.policy.initial_state(len(types))
    rng = np.random.default_rng(0)
    for t in range(hint_game.STEPS):
      hint = types if t == 0 else np.full_like(types, hint_game.TYPES)
      first = np.full(len(types), t == 0)
      _, state = player.policy.step({"hint": hint}, first, state, rng)
    np.testing.assert_allclose(state.p, q, atol=0.05)


if __name__ == "__main__":
  absltest.main()
