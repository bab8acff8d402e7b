"""Every agent, and a user's own, trains from a real actor in this process."""

import math
import pathlib
import re
import sys
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from opre import environments
from opre.agents import learner as learner_lib
from opre.agents import players
from opre.agents import population_actor
from opre.agents import queues
from opre.agents import shipped
from opre.agents import table
from opre.core import errors
from opre.experiments.evaluation import scoring
from opre.experiments.training import graph
from opre.experiments.training import member as member_lib
from opre.experiments.training import trainer
from opre.losses import objective
from opre.play import loop
from opre.runs import checkpoints
from opre.runs import folder as folder_lib
from opre.runs import records
from opre.runs import snapshots
from tests.agents import rigs
from tests.agents import tiny
from tests.agents import tracing
from tests.opre.networks import samples

_TESTS = pathlib.Path(__file__).parents[1]
_PAGE = (_TESTS.parent / "docs/agents.md").read_text(encoding="utf-8")


def _example(heading):
  section = _PAGE.partition(f"\n## {heading}\n")[2]
  return re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]


class _Case(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.path = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    self.folder = folder_lib.Folder(self.path / "run")
    self.files = self.folder.member(0)

  def start(self, game, /, **changes):
    """Returns a lone member, its actor, and the queue between them."""
    run = tiny.run(population_size=1, **changes)
    queue = queues.InMemory()
    member = member_lib.Member(run, game.spec, self.folder, 0, queue)
    self.addCleanup(member._logger.close)
    actor = population_actor.PopulationActor(run, game, self.folder, [queue], 0)
    return member, actor, queue

  def train(self, game, /, **changes):
    """Trains for a few updates, and returns the first and last snapshots."""
    member, actor, _ = self.start(game, num_steps=200, **changes)
    while not member.finished:
      actor.step()
      while member.step():
        pass
    return [
      snapshots.load(self.files.snapshot(steps), game.spec)
      for steps in self.files.snapshot_steps()
    ]

  def assert_all_moved(self, before, after):
    for name, weights in after.weights.items():
      self.assertTrue((weights != before.weights[name]).any(), name)


class AgentsTest(_Case):
  @parameterized.product(agent=list(table.AGENTS), game=["rws", "arena"])
  def test_updates_are_finite_and_move_every_weight(self, agent, game):
    played = environments.make(game, max_steps=6)
    self.assert_all_moved(*self.train(played, agent=agent, game=game))
    lines = records.read(self.files.metrics)
    self.assertGreater(lines[-1]["episodes"], 0)
    for name, value in lines[-1].items():
      self.assertTrue(math.isfinite(value), name)
      if name.removeprefix("episode_") not in played.spec.statistics:
        self.assertIn(f"`{name.removeprefix('loss_')}`", _PAGE)

  def test_a_compiled_update_is_adam_on_the_clipped_plain_gradient(self):
    agent, spec = "opre_mix_pg", samples.spec(samples.GRID | samples.MASK)
    unroll = samples.unroll(samples.architecture(agent, spec))
    run = tiny.run(agent=agent, learner={"xla": True, "max_gradient_norm": 0.1})
    learner = learner_lib.Learner(spec, run, iter([unroll]))
    with tf.GradientTape() as tape:
      outputs = learner.network(samples.tensors(unroll))
      context = samples.context(agent, outputs, unroll)
      loss = sum(objective.losses(context, table.get(agent).terms).values())
    gradients = tape.gradient(loss, learner.variables)
    norm = tf.linalg.global_norm(list(gradients.values()))
    self.assertGreater(norm, 0.1)
    before = learner.save()
    learner.step()
    after = learner.save()
    for name, gradient in gradients.items():
      clipped = np.array(0.1 * gradient / norm)
      # Adam's first mean is a tenth of the gradient, and its step the sign.
      np.testing.assert_allclose(
        10 * after[f"adam/m/{name}"], clipped, rtol=1e-3, atol=1e-7
      )
      step = after[f"network/{name}"] - before[f"network/{name}"]
      clear = np.abs(clipped) > 1e-5
      np.testing.assert_allclose(
        step[clear], -0.01 * np.sign(clipped[clear]), rtol=0.01
      )
    self.assertEqual(after["steps"], (unroll.step_type[:-1] <= 1).sum())

  @parameterized.product(agent=["opre", "baseline_cc"], game=["rws", "arena"])
  def test_a_hindsight_of_counts_reads_the_inventory_alone(self, agent, game):
    before, after = self.train(
      environments.make(game, max_steps=6),
      agent=agent,
      game=game,
      network={"hindsight_counts": True},
      learner={"optimiser": "soap"},
    )
    self.assert_all_moved(before, after)
    self.assertLen(after.weights["hindsight/linear_0/w"], 3 + 3)  # And shares.

  def test_soap_goes_on_from_a_checkpoint_as_if_never_stopped(self):
    spec = samples.spec(samples.GRID)
    unroll = samples.unroll(samples.architecture("opre", spec))
    run = tiny.run(learner={"optimiser": "soap"})
    first, second = (
      learner_lib.Learner(spec, run, iter([unroll] * 90)) for _ in range(2)
    )
    for _ in range(
      45
    ):  # Past one refresh of the bases, and later past another.
      first.step()
    second.restore(first.save())
    for _ in range(45):
      first.step()
      second.step()
    np.testing.assert_equal(second.save(), first.save())

  def test_the_step_size_falls_over_the_cooldown(self):
    member, actor, _ = self.start(
      tracing.Game(), num_steps=400, learner={"cooldown": 0.5}
    )
    update = self.enter_context(mock.patch.object(member._learner, "_update"))
    update.return_value = tf.zeros([0]), {}
    rates = []
    while not member.finished:
      actor.step()
      steps = member.steps
      if member.step():
        rates.append((steps, update.call_args.args[1][-1]))
    steps, found = np.transpose(rates)
    expected = np.interp(steps, [200, 400], [0.01, 0])
    np.testing.assert_allclose(found, expected, rtol=1e-5)

  def test_schedules_follow_the_steps_and_a_nan_spares_the_checkpoint(self):
    member, actor, queue = self.start(
      tracing.Game(),
      loss={"entropy": [[0, 0.1], [1, 0]]},
      learner={"learning_rate": [[0, 0], [1, 0.01]]},
      saving={"snapshot_steps": 1},
    )
    actor.step()
    self.assertEqual([member.step() for _ in range(3)], [True, True, False])
    start, first, second = (
      snapshots.load(self.files.snapshot(steps)).fingerprint()
      for steps in self.files.snapshot_steps()
    )
    self.assertEqual(start, first)
    self.assertNotEqual(first, second)
    lines = records.read(self.files.metrics)
    self.assertEqual([line["loss_entropy"] < 0 for line in lines], [1, 0])
    self.assertEqual([line["policy_lag"] for line in lines], [0, 1])

    saved = self.files.checkpoint.read_bytes()
    actor.step()
    item = queue.take()
    queue.close()
    queue.offer([x * np.nan if x.dtype == np.float32 else x for x in item])
    with self.assertRaisesRegex(errors.RunError, "not finite"):
      member.step()
    self.assertEqual(self.files.checkpoint.read_bytes(), saved)

  def test_without_a_checkpoint_it_resumes_from_the_last_snapshot(self):
    stored = folder_lib.Folder(_TESTS / "fixtures/run_v1_released")
    run, last = stored.config(), checkpoints.newest(stored.member(0))
    snapshots.save(self.files.snapshot(last.header.steps), last)
    spec = environments.make(run.game, **run.rules).spec
    member = member_lib.Member(run, spec, self.folder, 0, queues.InMemory())
    self.addCleanup(member.close)
    resumed = member._learner.snapshot()
    self.assertEqual(resumed.header.steps, last.header.steps)
    np.testing.assert_equal(resumed.weights, last.weights)

  def test_a_version_1_checkpoint_resumes_with_its_optimiser(self):
    stored = folder_lib.Folder(_TESTS / "fixtures/run_v1")
    state, run = checkpoints.load(stored.member(0)), stored.config()
    checkpoints.save(self.files, state)
    spec = environments.make(run.game, **run.rules).spec
    member_lib.Member(run, spec, self.folder, 0, queues.InMemory()).close()
    np.testing.assert_equal(checkpoints.load(self.files), state)
    self.assertEqual(self.files.snapshot_steps(), [state["steps"]])
    with self.assertRaisesRegex(errors.UserError, "checkpoint.npz is not this"):
      self.start(tracing.Game())


class ManualTest(_Case):
  def setUp(self):
    super().setUp()
    source = _example("Your own agent")
    self.assertLess(source.count("\n"), 50)
    (self.path / "my_agents.py").write_text(source)
    path = [str(self.path), *sys.path]
    self.enter_context(mock.patch.object(sys, "path", path))
    self.addCleanup(sys.modules.pop, "my_agents", None)
    self.game = environments.make("rws", max_steps=6)

  def assert_plays(self, text):
    both = players.load(f"{text},random", self.game.spec)
    score = scoring.score(self.game, both[:1], both[1:], 2, seed=0)
    self.assertEqual(score["episodes"], 2)

  def test_networks_and_losses_on_their_own(self):
    names = {}
    exec(_example("Networks and losses on their own"), names)
    self.assertNotEmpty(names["gradients"])
    for gradient in names["gradients"]:
      self.assertTrue(np.isfinite(gradient).all())

  def test_an_agent_with_its_own_term_plays_without_its_module(self):
    self.assert_all_moved(*self.train(self.game, agent="my_agents:decisive"))
    self.assertGreater(records.last(self.files.metrics)["loss_commitment"], 0)
    del sys.modules["my_agents"]
    self.assert_plays(self.files.path)
    self.assertNotIn("my_agents", sys.modules)

  def test_an_agent_with_its_own_network_must_be_named_again(self):
    name = "my_agents:normalised"
    before, after = self.train(self.game, agent=name)
    self.assert_all_moved(before, after)
    self.assertIn("layer_norm/scale", after.weights)
    del sys.modules["my_agents"]
    for text in (f"{self.files.path}", f"{self.files.path},agent=opre"):
      with self.assertRaisesRegex(errors.UserError, f",agent={name}"):
        players.load(text, self.game.spec)
    self.assertNotIn("my_agents", sys.modules)
    self.assert_plays(f"{self.files.path},agent={name}")


class HoldOutTest(_Case):
  """Runs the launcher's own graph, with shipped sets for the tracing game."""

  def episodes(self, **changes):
    """Returns the episodes that were learned from, and those of each set."""
    game = tracing.Game()
    run = tiny.run(
      population_size=1,
      num_steps=600,
      evaluation={"opponents": "validation,holdout", "episodes": 8},
      saving={"snapshot_steps": 200},
      **changes,
    )
    rig, root = rigs.Rig(run, game), self.path / "trained"
    met = {"holdout/rock_0": set(), "validation/rock_0": set()}
    for name in met:
      rig.save(root / f"tracing/{name}.npz", rig.weights[0])
    learned, names = set(), set()
    act, take = loop.PolicySeats.act, queues.InMemory.take

    def in_play(trace, step_type):
      return map(tuple, trace[step_type <= 1][:, :2].tolist())

    def spy_on_players(block, observation, step_type, *arguments):
      if block.player.name in met:
        met[block.player.name].update(in_play(observation["trace"], step_type))
      elif (step_type <= 1).any():
        names.add(block.player.name)
      return act(block, observation, step_type, *arguments)

    def spy_on_learner(queue):
      item = take(queue)
      learned.update(in_play(item[0], item[2]))
      return item

    with (
      mock.patch.object(shipped, "_ROOT", root),
      mock.patch.object(environments, "make", return_value=game),
      mock.patch.object(graph, "has_reverb", return_value=False),
      mock.patch.object(loop.PolicySeats, "act", spy_on_players),
      mock.patch.object(queues.InMemory, "take", spy_on_learner),
    ):
      trainer.train(run, self.folder)
    self.assertGreater(len(learned), 50)
    self.assertContainsSubset(learned, game.ledger)
    scores = records.read(self.files.evaluation)
    self.assertEqual([s["steps"] for s in scores], self.files.snapshot_steps())
    self.assertCountEqual(scores[-1]["by_opponent"], met)
    return learned, met, names

  def test_self_play_learns_from_no_episode_of_a_shipped_opponent(self):
    learned, met, others = self.episodes(acting={"past_share": 0.5})
    for name, episodes in met.items():
      self.assertLen(episodes, 4 * len(self.files.snapshot_steps()), name)
      self.assertNoCommonElements(learned, episodes)
    self.assertTrue(any("snapshots" in name for name in others), others)

  def test_the_check_sees_the_episodes_of_a_run_that_trains_against_them(self):
    learned, met, _ = self.episodes(opponents="holdout")
    self.assertContainsSubset(learned, met["holdout/rock_0"])
    self.assertNoCommonElements(learned, met["validation/rock_0"])


if __name__ == "__main__":
  absltest.main()
