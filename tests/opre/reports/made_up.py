"""Run folders with scores that a test chooses."""

from opre.core import config
from opre.core import settings
from opre.runs import folder as folder_lib
from opre.runs import records

PERIOD = 1000


def run(path, members, metrics=(), **changes):
  """Writes a run folder.

  Args:
    path: The folder.
    members: For each, its return after 0, 1000, 2000... steps.
    metrics: The names of diagnostics, which are given those same values.
    **changes: To the run's settings.
  """
  changes = {
    "population_size": len(members),
    "num_steps": 2 * PERIOD,
    "saving.snapshot_steps": PERIOD,
    **changes,
  }
  folder = folder_lib.Folder(path)
  with folder.claim(settings.updated(config.Run(), changes)):
    for member, returns in zip(folder.members(), members, strict=True):
      member.path.mkdir(parents=True)
      for index, value in enumerate(returns):
        steps = {"steps": index * PERIOD}
        score = {"mean_return": value, "victories": value / 100, "win_rate": 0}
        records.append(member.evaluation, steps | score)
        if index:
          records.append(member.metrics, steps | dict.fromkeys(metrics, value))
  return folder
