"""The job runner, on jobs that only leave a mark."""

import contextlib
import io
import pathlib
import tempfile

from absl.testing import absltest

from opre.core import errors
from opre.core import narration
from opre.experiments import jobs


class _Job:
  def __init__(self, path, log):
    self.path, self._log = path, log
    self.meanwhile = lambda: None

  def is_finished(self):
    return (self.path / "done").exists()

  def work(self):
    self._log.append(int(self.path.name))
    self.meanwhile()
    (self.path / "done").touch()


def _diverge():
  raise errors.RunError("The loss is not finite.")


class JobsTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    self.output = self.enter_context(contextlib.redirect_stdout(io.StringIO()))
    self.enter_context(narration.on())
    self.worked = []
    self.jobs = [_Job(folder / str(n), self.worked) for n in range(4)]

  def test_an_index_does_one_job_and_the_rest_follow(self):
    jobs.run(self.jobs, 2)
    self.assertEqual(
      list(map(jobs.status, self.jobs)),
      ["waiting", "waiting", "finished", "waiting"],
    )
    jobs.run(self.jobs)
    jobs.run(self.jobs, 2)
    self.assertEqual(self.worked, [2, 0, 1, 3])

  def test_an_index_past_the_end_is_refused(self):
    with self.assertRaisesRegex(errors.UserError, "from 0 to 3"):
      jobs.run(self.jobs, 4)

  def test_two_runners_do_each_job_once(self):
    self.jobs[1].meanwhile = lambda: jobs.run(self.jobs)
    jobs.run(self.jobs)
    self.assertEqual(self.worked, [0, 1, 2, 3])
    self.assertIn("Job 1 (of 0 to 3) is under way", self.output.getvalue())

  def test_a_failure_stops_no_other_job_and_is_tried_again(self):
    self.jobs[1].meanwhile = _diverge
    failures = jobs.run(self.jobs)
    self.assertEqual(failures, {1: "The loss is not finite."})
    self.assertEqual(jobs.status(self.jobs[1]), "started")
    with self.assertRaisesRegex(errors.RunError, "failed: 1"):
      jobs.raise_for(failures)
    self.jobs[1].meanwhile = lambda: None
    self.assertEmpty(jobs.run(self.jobs))
    self.assertEqual(self.worked, [0, 1, 2, 3, 1])

  def test_a_folder_that_cannot_be_made_is_named(self):
    self.jobs[0].path.touch()
    with self.assertRaisesRegex(errors.UserError, "Cannot write"):
      jobs.run(self.jobs)


if __name__ == "__main__":
  absltest.main()
