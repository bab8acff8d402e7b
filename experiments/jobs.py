"""Numbered jobs that resume, for one process, several, or a scheduler's array.

A job's own files say whether it is finished, and a lock in its folder says
whether it is under way. So processes share nothing else, and a kill leaves
nothing to repair.
"""

from collections.abc import Sequence
import pathlib
from typing import Protocol

from opre.core import errors
from opre.core import narration
from opre.runs import locks

_LOCK = ".job.lock"


class Job(Protocol):
  """Work that is kept in a folder of its own."""

  @property
  def path(self) -> pathlib.Path: ...

  def is_finished(self) -> bool:
    """Reads only, so it is safe while another process does the work."""

  def work(self) -> None:
    """Does whatever is left. It raises `RunError` if this job alone is lost."""


def chosen(jobs: Sequence[Job], index: int | None) -> range:
  """Returns the numbers of the jobs that `--job_index` selects."""
  if index is None:
    return range(len(jobs))
  if not 0 <= index < len(jobs):
    raise errors.UserError(
      f"There is no job {index}: --job_index runs from 0 to {len(jobs) - 1}."
    )
  return range(index, index + 1)


def status(job: Job) -> str:
  if job.is_finished():
    return "finished"
  return "started" if job.path.exists() else "waiting"


def run(jobs: Sequence[Job], index: int | None = None) -> dict[int, str]:
  """Does the unfinished jobs in order, but for those that others are doing.

  Args:
    jobs: All of them. A job's number is its place here.
    index: The only job to do, or None for all.

  Returns:
    Why each job that failed did, by number. A failure stops no other job.
  """
  numbers = chosen(jobs, index)
  if done := sum(jobs[number].is_finished() for number in numbers):
    narration.say(f"Skipping what is finished: {done} of {len(numbers)}.")
  failures = {}
  for number in numbers:
    if jobs[number].is_finished():  # An earlier job may have made it stale.
      continue
    job, title = jobs[number], f"Job {number} (of 0 to {len(jobs) - 1})"
    with locks.locked(job.path / _LOCK) as is_ours:
      if not is_ours:
        narration.say(f"{title} is under way in another process.")
      elif not job.is_finished():  # Another process may have done it since.
        narration.say(f"{title}: {job.path}")
        try:
          job.work()
        except errors.RunError as error:
          failures[number] = str(error)
          narration.say(f"{title} failed: {error}")
  return failures


def raise_for(failures: dict[int, str]) -> None:
  """Ends a call with an error if any of its jobs failed."""
  if failures:
    reasons = "above" if narration.is_on() else failures
    raise errors.RunError(
      f"These jobs failed: {', '.join(map(str, failures))}. The reasons are "
      f"{reasons}, and the same command tries them again."
    )
