"""OPtions as REsponses: an independent implementation.

Each command is one call here, such as `opre.train` or `opre.evaluate`. A call
loads when it is first used, so `import opre` loads no TensorFlow.
"""

import importlib
import os
import typing

__version__ = "0.2.0"

__all__ = [
  "analyse",
  "benchmark",
  "evaluate",
  "holdout",
  "openspiel_policy",
  "poker",
  "psro",
  "record",
  "report",
  "reproduce",
  "scorecard",
  "sweep",
  "tournament",
  "train",
  "transfer",
]

# In a checkout, agents/, environments/, experiments/ and launchers/ lie beside
# this folder. A zip, or a clone without symbolic links, has no way in but this.
_HERE = os.path.realpath(__path__[0])
if not os.path.isdir(os.path.join(_HERE, "agents")):
  __path__.append(os.path.dirname(_HERE))

_MODULES = {
  "analyse": "evaluation.analyse_run",
  "benchmark": "benchmarks.api",
  "evaluate": "evaluation.evaluate_player",
  "holdout": "holdout",
  "openspiel_policy": "evaluation.exact",
  "poker": "benchmarks.poker",
  "psro": "psro.api",
  "record": "evaluation.recording",
  "report": "evaluation.reporting",
  "reproduce": "paper.api",
  "scorecard": "suite.api",
  "sweep": "sweep.api",
  "tournament": "evaluation.tournament_run",
  "train": "training.population",
  "transfer": "transfer.api",
}

if typing.TYPE_CHECKING:
  from opre.experiments.benchmarks.api import benchmark
  from opre.experiments.benchmarks.poker import poker
  from opre.experiments.evaluation.analyse_run import analyse
  from opre.experiments.evaluation.evaluate_player import evaluate
  from opre.experiments.evaluation.exact import openspiel_policy
  from opre.experiments.evaluation.recording import record
  from opre.experiments.evaluation.reporting import report
  from opre.experiments.evaluation.tournament_run import tournament
  from opre.experiments.holdout import holdout
  from opre.experiments.paper.api import reproduce
  from opre.experiments.psro.api import psro
  from opre.experiments.suite.api import scorecard
  from opre.experiments.sweep.api import sweep
  from opre.experiments.training.population import train
  from opre.experiments.transfer.api import transfer
else:  # Hidden from type checkers, which then refuse a misspelt call.

  def __getattr__(name: str) -> typing.Any:
    if name not in _MODULES:
      raise AttributeError(f"module 'opre' has no attribute {name!r}")
    module = importlib.import_module(f"opre.experiments.{_MODULES[name]}")
    return getattr(module, name)


def __dir__() -> list[str]:
  return [*__all__, "__version__"]
