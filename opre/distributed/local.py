"""Runs each node of a program in a process of its own, on this machine."""

from opre.core import cpu_count
from opre.distributed import process
from opre.distributed import program as program_lib
from opre.distributed import supervisor


def launch(program: program_lib.Program, monitor: program_lib.Monitor) -> None:
  """Shares the cores that this process may use among learners and actors."""
  busy = sum(node.role != "evaluator" for node in program.nodes)
  threads = max(1, cpu_count.available() // busy)
  supervisor.run(program, monitor, process.Process, threads)
