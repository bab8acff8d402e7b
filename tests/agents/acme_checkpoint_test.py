"""The Acme agent with Acme's `Checkpointer`, counters and loggers."""

import contextlib
import csv
import pathlib
import pickle
import shutil
import subprocess
import sys
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
from acme.utils import counting
from acme.utils import loggers
import numpy as np
import tensorflow as tf

from opre.agents import acme_agent
from opre.agents import counts
from opre.core import errors
from opre.core import game
from tests import manual
from tests.agents import acme_rigs as rigs
from tests.agents import tiny

_RESUME = """
import pickle, sys
from tests.agents import acme_rigs as rigs

folder, *earlier = sys.argv[1:]
seat = rigs.environment()
agent = rigs.resumable(seat, seed=1)
rigs.checkpointer(folder, agent=agent)
timestep = seat.reset()
for action in earlier:  # Brings the game to where it was.
  timestep = seat.reset() if timestep.last() else timestep
  timestep = seat.step(int(action))
actions, _ = rigs.play(seat, agent, 40, timestep)
with open(folder + "/after.pickle", "wb") as file:
  pickle.dump((actions, agent.save()), file)
"""


class CheckpointTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
    self.seat = rigs.environment()

  def test_a_new_process_acts_and_learns_as_the_old_one_would(self):
    agent = rigs.resumable(self.seat, seed=0)
    earlier, timestep = rigs.play(self.seat, agent, 31)
    self.assertTrue(timestep.mid())
    rigs.checkpointer(self.folder, agent=agent).save()
    updates = agent.learner.counts()["updates"]
    expected, _ = rigs.play(self.seat, agent, 40, timestep)
    self.assertGreater(agent.learner.counts()["updates"], updates + 2)

    result = subprocess.run(
      [sys.executable, "-c", _RESUME, self.folder, *map(str, earlier)],
      cwd=manual.ROOT,
      capture_output=True,
      text=True,
      timeout=300,
    )
    self.assertEqual(result.returncode, 0, result.stderr)
    actions, state = pickle.loads((self.folder / "after.pickle").read_bytes())
    self.assertEqual(actions, expected)
    np.testing.assert_equal(state, agent.save())

  def test_the_first_format_opens(self):
    stored = manual.ROOT / "tests/fixtures/acme_checkpoint_v1"
    shutil.copytree(stored, self.folder, dirs_exist_ok=True)
    agent = rigs.agent(self.seat, rigs.Torso(), seed=1)
    rigs.checkpointer(self.folder, agent=agent)
    self.assertEqual(agent.learner.counts()["updates"], 2)
    pickled = tf.train.load_variable(
      str(stored / "checkpoints/default"), "agent/.ATTRIBUTES/py_state"
    )
    np.testing.assert_equal(agent.save(), pickle.loads(pickled))
    expected = [*map(int, (stored / "actions.txt").read_text().split())]
    self.assertEqual(rigs.play(self.seat, agent, len(expected))[0], expected)

  def test_a_waiting_batch_is_kept_and_a_shared_counter_moves_no_schedule(self):
    counter, log = counting.Counter(), loggers.InMemoryLogger()
    counter.increment(steps=10**6, others=3)
    schedule = {"learning_rate": ((10**5, 0.01), (10**6, 0.0))}
    agent = rigs.agent(self.seat, None, counter, log, learner=schedule)
    self.seat.reset()
    agent.observe(0, timestep := self.seat.step(0))
    for _ in range(13):  # With no update.
      agent.select_action(timestep.observation)
    state, ends = agent.save(), []
    for _ in range(2):  # Nothing that the agent does changes `state`.
      agent.restore(state)
      agent.update()
      agent.select_action(timestep.observation)
      ends.append(agent.save())
    np.testing.assert_equal(*ends)
    before, after = (x["learner"]["network/p/w"] for x in (state, ends[0]))
    self.assertTrue(np.any(before != after))
    self.assertEqual(
      [(x["steps"], x["others"]) for x in log.data], [(10, 3)] * 2
    )
    self.assertEqual(counter.get_counts()["steps"], 10**6 + 20)

  def test_an_abandoned_episode_is_cut_off_and_batches_run_on(self):
    agent, batches = rigs.agent(self.seat), []
    run = tiny.run(learner={"batch_size": 1})
    adder = acme_agent.Adder(run.learner, self.seat.concealed, batches.append)
    actor = acme_agent.Actor(self.seat.game_spec, run, agent, adder)
    rigs.play(self.seat, actor, 3)
    rigs.play(self.seat, actor, 7)
    first, second = batches
    self.assertEqual(
      list(first.step_type[:4, 0]),
      [game.FIRST, game.MID, game.LAST, game.FIRST],
    )
    self.assertEqual(first.discount[2, 0], 1)
    self.assertEqual(second.previous_action[0, 0], first.action[-2, 0])

  def test_what_does_not_fit_is_refused_and_changes_nothing(self):
    agent = rigs.agent(self.seat, rigs.Torso())
    before = agent.save()
    rigs.checkpointer(self.folder, agent=rigs.agent(self.seat)).save()
    with self.assertRaisesRegex(errors.UserError, "which this agent lacks"):
      rigs.checkpointer(self.folder, agent=agent)
    for cause, state in {
      "has no .* of shape": rigs.agent(self.seat, rigs.Torso(5)).save(),
      "its agent is": before | {"agent": "opre_mix_pg"},
      "its game is": before | {"game": "3 actions"},
      "has format version 2": before | {"version": 2},
      "not what Agent.save": agent.learner.save(),
    }.items():
      with self.assertRaisesRegex(errors.UserError, cause):
        agent.restore(state)
    np.testing.assert_equal(agent.save(), before)

  @parameterized.product(has_parent=[False, True], is_first=[False, True])
  def test_a_restored_counter_counts_nothing_twice(self, has_parent, is_first):
    root = counting.Counter()
    counter = counting.Counter(root, "learner") if has_parent else root
    own, state = counts.of(counter), {"steps": 90, "updates": 10}
    prefix = "learner_" * has_parent
    saved = {prefix + "steps": 90, prefix + "updates": 10}
    restores = [
      lambda: own.resume(state),
      lambda: root.restore({"counts": dict(saved), "cache": {}}),
    ]
    for restore in restores if is_first else restores[::-1]:
      restore()
    counter._last_sync_time = 0  # As a second later.
    self.assertEqual(counter.get_counts(), saved)
    self.assertEqual(own.get_counts(), state)

  def test_the_manuals_example_goes_on_when_it_is_run_again(self):
    script = manual.blocks("docs/acme.md")[1]
    with contextlib.chdir(self.folder):
      exec(script, first := {})
      exec(script[: script.index("loop.run")], second := {})
      second["log"].close()
    own, totals = first["agent"].learner.counts(), first["counter"].get_counts()
    self.assertGreaterEqual(own["updates"], 3)
    self.assertEqual(totals["learner_steps"], own["steps"])
    self.assertEqual(second["counter"].get_counts(), totals)
    np.testing.assert_equal(second["agent"].save(), first["agent"].save())
    with open(self.folder / first["log"].file_path) as file:
      *_, last = csv.DictReader(file)
    self.assertEqual(int(last["learner_updates"]), own["updates"])
    self.assertTrue(np.isfinite(first["score"].mean_return))


if __name__ == "__main__":
  absltest.main()
