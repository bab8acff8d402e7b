"""What each PyTorch peer gets: the fastest switches, and an update count."""

import torch
from torch.optim import optimizer

from opre.experiments.benchmarks.workloads import progress as progress_lib
from opre.experiments.benchmarks.workloads import task


def prepare(progress: progress_lib.Progress) -> None:
  """Steps count when the optimiser has used them, as ours do."""
  torch.set_num_threads(1)
  torch.set_flush_denormal(True)
  torch.distributions.Distribution.set_default_validate_args(False)
  optimizer.register_optimizer_step_post_hook(
    lambda *_: progress.update(task.STEPS_PER_UPDATE)
  )
