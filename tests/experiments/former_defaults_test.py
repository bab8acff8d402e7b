"""What was begun before the `paper` preset was tuned goes on as it began."""

from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

import opre
from opre.core import presets
from opre.experiments.training import trainer
from tests.launchers import launches


def _begin(run, folder, *_):
  with folder.claim(run):
    raise KeyboardInterrupt


class FormerDefaultsTest(parameterized.TestCase):
  @parameterized.parameters(
    ("train", {}),
    ("holdout", {}),
    ("psro", {}),
    ("sweep", {"grid": {"agent": ["opre", "baseline"]}}),
    ("reproduce", {"experiment": "exploit", "game": "rws"}),
  )
  def test_each_call_resumes_with_them(self, name, arguments):
    logdir = launches.temporary_folder(self)

    def run():
      with (
        mock.patch.object(trainer, "train", side_effect=_begin) as train,
        self.assertRaises(KeyboardInterrupt),
      ):
        getattr(opre, name)(preset="paper", logdir=logdir, **arguments)
      return train.call_args.args[0]

    with mock.patch.dict(presets.PRESETS["paper"], presets.FORMER["paper"]):
      first = run()
    self.assertNotEqual(first.loss, presets.start("paper").loss)
    self.assertEqual(run(), first)


if __name__ == "__main__":
  absltest.main()
