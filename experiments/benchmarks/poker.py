"""`opre.poker`: our agents beside OpenSpiel's NFSP, scored exactly."""

from collections.abc import Sequence
import dataclasses
import pathlib
import shutil
import sys
from typing import Any

from opre import environments
from opre.agents import players
from opre.core import errors
from opre.core import layers
from opre.core import narration
from opre.core import values
from opre.experiments import checkout
from opre.experiments.benchmarks import api
from opre.experiments.benchmarks import launches
from opre.experiments.benchmarks import peers
from opre.experiments.benchmarks import poker_results as results
from opre.experiments.evaluation import exact
from opre.runs import folder as folder_lib
from opre.runs import locks

_RUN = "run"


def poker(
  *,
  game: str | Sequence[str] = "all",
  num_steps: int = 2_000_000,
  seeds: int = 3,
  seed: int = 100,
  logdir: layers.Path = "runs/poker",
  peers_dir: layers.Path = "~/.cache/opre/peers",
  install_peers: bool = False,
  verbose: bool = False,
) -> results.Comparison:
  """Trains `opre`, `baseline`, `baseline_cc` and NFSP, and gives each NashConv.

  Each job has one core. Ours have their default settings. NFSP then gets as
  much CPU time as the slowest of them took with that seed. The same call
  resumes: a finished job is kept, and one that was stopped starts again.

  Args:
    game: `kuhn`, `leduc` or `all`.
    num_steps: For each of our agents.
    seeds: The runs of each agent.
    seed: That of the first run. The others count up from it.
    logdir: Keeps each job's result, our agents' runs, and `poker.csv`.
    peers_dir: Holds the Python environment of NFSP, which needs PyTorch.
    install_peers: Whether to first install that environment, with pip.
    verbose: Whether to show what the command does.

  Raises:
    RunError: A job failed. Those before it are kept.
  """
  games = values.chosen("game", game, results.GAMES)
  seeds = values.whole("seeds", seeds, 1, 1000)
  seed = values.whole("seed", seed, 0)
  num_steps = values.whole("num_steps", num_steps, 1, 10**12)
  command = (
    f"opre poker --game={','.join(games)} --num_steps={num_steps}"
    f" --seeds={seeds} --seed={seed}"
  )
  if sys.platform != "linux":
    raise errors.UserError("The comparison needs Linux, to pin cores.")
  root = pathlib.Path(logdir).expanduser()
  peers_dir = pathlib.Path(peers_dir).expanduser()
  folder_lib.check_no_run(root)
  results.check(root)
  launcher = launches.Launcher(api.pinned_cores(), peers_dir)
  contests = [_Contest(x, num_steps, root, launcher, command) for x in games]
  peer = peers.Peer(peers_dir, results.NFSP)
  with narration.on(verbose):
    if install_peers and not peer.is_installed:
      narration.say(f"Installing {peer.name} under {peers_dir}")
      peer.install()
    if not peer.is_installed:
      raise errors.UserError(
        f"NFSP has no environment under {peers_dir}. Add --install_peers, which"
        " installs OpenSpiel and PyTorch there."
      )
    for contest in contests:
      contest.run(range(seed, seed + seeds))
    found = results.read(root)
    narration.say(f"{found}\nWrote {found.save()}")
  return found


@dataclasses.dataclass
class _Contest:
  """The jobs of one game."""

  game: str
  num_steps: int
  root: pathlib.Path
  launcher: launches.Launcher
  command: str

  def __post_init__(self) -> None:
    self._spec = environments.make(f"openspiel:{self.game}_poker").spec
    self._finished()

  def run(self, seeds: Sequence[int]) -> None:
    with locks.claim(self.root / self.game / ".lock", "comparison"):
      for seed in seeds:
        for agent in (*results.AGENTS, results.NFSP):
          if (agent, seed) not in self._finished():
            self._run(agent, seed)

  def _finished(self) -> dict[tuple[str, int], results.Job]:
    jobs = [x for x in results.read(self.root).jobs if x.game == self.game]
    for job in jobs:
      if job.num_steps != self.num_steps:
        raise errors.UserError(
          f"{self.root} has {self.game} at {job.num_steps:,} steps, and not"
          f" {self.num_steps:,}. Repeat its --num_steps, or choose another"
          " --logdir."
        )
    return {(job.agent, job.seed): job for job in jobs}

  def _run(self, agent: str, seed: int) -> None:
    figures = (
      self._nfsp(seed) if agent == results.NFSP else self._ours(agent, seed)
    )
    job = results.Job(
      game=self.game,
      agent=agent,
      seed=seed,
      num_steps=self.num_steps,
      steps=figures["steps"],
      cpu_seconds=round(figures["cpu_seconds"], 1),
      nash_conv=round(figures["nash_conv"], 6),
      commit=checkout.commit(),
      command=self.command,
    )
    results.save(self.root, job)
    narration.say(
      f"{self.game}, {agent}, seed {seed}: NashConv {job.nash_conv:.3f} after"
      f" {job.steps:,} steps and {job.cpu_seconds:.0f} CPU seconds"
    )

  def _ours(self, agent: str, seed: int) -> dict[str, Any]:
    kept = results.folder(self.root, self.game, agent, seed) / _RUN
    if kept.exists():
      raise errors.UserError(
        f"{kept} has no result beside it, so its CPU time is unknown. Move it"
        " away, and that job runs again."
      )
    arguments = [
      *("opre.launchers.cli", "population", f"--game={self._spec.name}"),
      *(f"--agent={agent}", f"--seed={seed}", f"--num_steps={self.num_steps}"),
      *("--launch=inline", "--noreport", f"--logdir={_RUN}"),
    ]
    with self.launcher.command(arguments) as (tree, scratch):
      spent = tree.finish(f"{agent} failed on {self.game}")
      (member,) = folder_lib.Folder(scratch / _RUN).members()
      steps = member.snapshot_steps()[-1]
      player = players.from_snapshot(agent, member.snapshot(steps), self._spec)
      found = exact.Judge(self._spec).nash_conv(player)
      kept.parent.mkdir(parents=True, exist_ok=True)
      shutil.move(scratch / _RUN, kept)
    return {"steps": steps, "cpu_seconds": spent, "nash_conv": found}

  def _nfsp(self, seed: int) -> dict[str, Any]:
    finished = self._finished()
    most = max(finished[agent, seed].cpu_seconds for agent in results.AGENTS)
    return self.launcher.outcome(
      "nfsp", results.NFSP, game=self.game, seed=seed, cpu_seconds=most
    )
