"""Runs each node of a program in a process of its own, on this machine."""

from opre.core import cores
from opre.launchers.backends import process
from opre.launchers.backends import program as program_lib
from opre.launchers.backends import supervisor


def launch(program: program_lib.Program, monitor: program_lib.Monitor) -> None:
  """Shares the cores that this process may use among learners and actors."""
  busy = sum(node.role != "evaluator" for node in program.nodes)
  threads = max(1, cores.available() // busy)
  supervisor.run(program, monitor, process.Process, threads)
