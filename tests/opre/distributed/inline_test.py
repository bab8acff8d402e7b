"""`--launch=inline`: one process, exactly repeatable."""

import contextlib
import importlib.util
import io
import os
import signal

from absl.testing import absltest

from opre.core import config
from opre.core import errors
from opre.core import narration
from opre.core import policy
from opre.core import presets
from opre.core import settings
from opre.experiments.training import trainer
from opre.runs import folder as folder_lib
from tests.launchers import launches

_OWN = "tests.opre.distributed.inline_test"


class Unreliable(policy.RandomPolicy):
  """After a few unrolls it raises, or presses Ctrl-C."""

  def __init__(self, spec, interrupts=False):
    super().__init__(spec)
    self._interrupts, self._steps = interrupts, 0

  def step(self, *arguments):
    self._steps += 1
    if self._steps == 100:
      if not self._interrupts:
        raise KeyError("wrong")
      os.kill(os.getpid(), signal.SIGINT)
    return super().step(*arguments)


@absltest.skipUnless(importlib.util.find_spec("tensorflow"), "It trains.")
class InlineTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.output = self.enter_context(contextlib.redirect_stdout(io.StringIO()))
    self.enter_context(narration.on())

  def _train(self, **changes):
    self.folder = folder_lib.Folder(launches.temporary_folder(self))
    run = settings.updated(config.Run(), presets.PRESETS["smoke"])
    base = {"launch": "inline", "num_steps": 3000, "evaluation.episodes": 0}
    trainer.train(settings.updated(run, base | changes), self.folder)
    return [member.checkpoint.read_bytes() for member in self.folder.members()]

  def test_one_seed_gives_the_same_weights_on_any_queue(self):
    # Each unroll is two batches.
    first = self._train(learner={"queue_size": 3})
    self.assertNotEqual(first[0], first[1])
    self.assertEqual(self._train(learner={"queue_size": 1}), first)
    with launches.hidden("reverb"):
      self.assertEqual(self._train(launch="local"), first)
    self.assertIn("inline, on an in-memory queue", self.output.getvalue())
    self.assertEqual(self.folder.config().launch, "inline")

  def test_a_policy_that_raises_is_named_and_the_learner_saves(self):
    with self.assertRaisesRegex(
      errors.RunError, r"^actor 0 failed: \S+, line \d+, in step raised KeyErr"
    ):
      self._train(
        population_size=1, num_steps=10**9, opponents=f"{_OWN}:Unreliable"
      )
    self.assertGreater(launches.saved_steps(self.folder, 1)[0], 0)

  def test_ctrl_c_saves_with_unrolls_still_on_their_way(self):
    handler = signal.getsignal(signal.SIGINT)
    with self.assertRaisesRegex(KeyboardInterrupt, "Stopped and saved"):
      self._train(
        population_size=1,
        num_steps=10**9,
        opponents=f"{_OWN}:Unreliable,interrupts=true",
        learner={"queue_size": 1},
      )
    self.assertGreater(launches.saved_steps(self.folder, 1)[0], 0)
    self.assertIs(signal.getsignal(signal.SIGINT), handler)


if __name__ == "__main__":
  absltest.main()
