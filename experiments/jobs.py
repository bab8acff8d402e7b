"""Numbered jobs that resume, for one process, several, or a scheduler's array.

A job's own files say whether it is finished, and a lock in its folder says
whether it is under way. So processes share nothing else, and a kill leaves
nothing to repair.
"""

from collections.abc import Iterator, Sequence
import contextlib
import pathlib
from typing import Protocol

from absl import flags
import filelock

from opre.core import errors
from opre.runs import files

_LOCK = ".job.lock"


class Job(Protocol):
  """Work that is kept in a folder of its own."""

  @property
  def path(self) -> pathlib.Path: ...

  def is_finished(self) -> bool:
    """Reads only, so it is safe while another process does the work."""

  def work(self) -> None:
    """Does whatever is left. It raises `RunError` if this job alone is lost."""


def define_flags(values: flags.FlagValues) -> None:
  flags.DEFINE_integer(
    "job_index",
    None,
    "Runs this job alone, counting from 0, for a scheduler's job array.",
    lower_bound=0,
    flag_values=values,
  )
  flags.DEFINE_boolean(
    "dry_run",
    False,
    "Checks and lists the jobs, and writes nothing.",
    flag_values=values,
  )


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
    print(f"Skipping what is finished: {done} of {len(numbers)}.", flush=True)
  failures = {}
  for number in numbers:
    if jobs[number].is_finished():  # An earlier job may have made it stale.
      continue
    job, title = jobs[number], f"Job {number} (of 0 to {len(jobs) - 1})"
    with locked(job.path / _LOCK) as is_ours:
      if not is_ours:
        print(f"{title} is under way in another process.", flush=True)
      elif not job.is_finished():  # Another process may have done it since.
        print(f"{title}: {job.path}", flush=True)
        try:
          job.work()
        except errors.RunError as error:
          failures[number] = str(error)
          print(f"{title} failed: {error}", flush=True)
  return failures


def raise_for(failures: dict[int, str]) -> None:
  """Ends a command with an error if any of its jobs failed."""
  if failures:
    raise errors.RunError(
      f"These jobs failed: {', '.join(map(str, failures))}. The reasons are "
      "above, and the same command tries them again."
    )


@contextlib.contextmanager
def locked(path: pathlib.Path, wait: bool = False) -> Iterator[bool]:
  """Yields whether the lock was got. One whose holder has died is free."""
  lock = filelock.FileLock(path, blocking=wait)
  try:
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(filelock.Timeout):
      lock.acquire()
  except OSError as error:
    raise files.cannot_write(path.parent, error) from error
  try:
    yield lock.is_locked
  finally:
    lock.release()
