"""What each part of the benchmark launches, and for how long.

One launch runs at a time, on one core unless stated. Comparisons with a peer,
and whatever is quick to start, are launched afresh for each repeat, in turn and
in an order that reverses each time. Our longer training runs are launched once,
and measured in as many consecutive windows as there are repeats.
"""

from collections.abc import Callable, Iterator, Mapping
import dataclasses
import functools
import time
from typing import Any

from opre import environments
from opre.agents import table
from opre.core import architecture
from opre.core import commands
from opre.experiments.benchmarks import flops
from opre.experiments.benchmarks import launches
from opre.experiments.benchmarks import meter as meter_lib
from opre.experiments.benchmarks.workloads import task

Samples = list[meter_lib.Figures]
Jobs = Iterator[tuple[str, Callable[[], Samples]]]

PARTS = {
  "games": "ours beside dmlab2d",
  "training": "baseline beside Sample Factory and RecurrentPPO",
  "limit": "the paper preset beside the matrix-product limit",
  "default": "the default run on one core and two, and its policy lag",
  "members": "6 members against 1",
  "memory": "14 members",
  "scaling": "ten times the steps, games and episodes",
  "start": "launch to first update, and --help",
}
NUM_GAMES = 1024
# The seats that act at once in the training comparison, for every trainer.
# With fewer, the peers lose time to their overhead on each call.
SEATS = 768
_BATCHES = SEATS // task.BATCH_SIZE
BASELINE = {
  "agent": "baseline",
  "game": task.GAME,
  "population_size": 1,
  "network.conv_channels": 0,
  "network.torso": task.TORSO,
  "network.lstm": task.LSTM,
  "network.previous_action": False,
  "network.shares": False,
  "loss.reward_scale": task.REWARD_SCALE,
  "learner.unroll_length": task.UNROLL_LENGTH,
  "learner.batch_size": task.BATCH_SIZE,
  "learner.optimiser": "adam",  # As the peers have.
  "learner.queue_size": _BATCHES,
  "acting.batches": _BATCHES,
  "acting.past_share": 0.0,
  "evaluation.episodes": 0,  # The peers score nothing either.
}
PAPER = {"agent": "opre", "preset": "paper"}
_TRAINERS = {"sample_factory": "appo", "sb3_contrib": "recurrent_ppo"}
# The peers that each part needs.
PEERS = {"games": ("dmlab2d",), "training": tuple(_TRAINERS)}


@dataclasses.dataclass(frozen=True)
class Plan:
  """Each part is a method that yields named jobs, in the order to run them.

  Attributes:
    launcher: Starts them.
    repeats: The samples of each figure.
    seconds: The least length of a window of training. Other times follow it.
  """

  launcher: launches.Launcher
  repeats: int
  seconds: float

  def games(self) -> Jobs:
    """Each game, batched and single, and Lab2D's."""
    jobs = {"dmlab2d": functools.partial(self._game, "lab2d", peer="dmlab2d")}
    for name in environments.NAMES:
      for form, count in (("batched", NUM_GAMES), ("single", 1)):
        jobs[f"{name} {form}"] = functools.partial(
          self._game, "games", name=name, num_games=count
        )
    return self._interleaved(jobs)

  def training(self) -> Jobs:
    """Our `baseline`, and each peer as released and with its LSTM patched."""
    jobs = {"baseline": functools.partial(self._train, BASELINE, windows=1)}
    for peer in _TRAINERS:
      jobs[peer] = functools.partial(self._peer, peer, False)
      jobs[f"{peer} patched"] = functools.partial(self._peer, peer, True)
    return self._interleaved(jobs)

  def limit(self) -> Jobs:
    """The `paper` preset, between two measurements of the core's best rate."""
    yield "products", self._products
    yield "paper", functools.partial(self._train, PAPER)
    yield "products", self._products

  def default(self) -> Jobs:
    """`population` with no flags, on one core and on two."""
    yield "one core", functools.partial(self._train, {})
    yield "two cores", functools.partial(self._train, {}, num_cores=2)

  def members(self) -> Jobs:
    """The default run with other sizes of population."""
    for name, size in (("1 member", 1), ("6 members", 6)):
      yield name, functools.partial(self._train, {"population_size": size})

  def memory(self) -> Jobs:
    """The default run with 14 members, on two cores if there are two."""
    short = dataclasses.replace(self, seconds=self.seconds / self.repeats)
    changes = {"population_size": 14}
    yield "14 members", functools.partial(short._train, changes, self._most)

  def scaling(self) -> Jobs:
    """Ten times the steps, the games in a batch, and the episodes scored."""
    yield "steps", self._steps
    episodes = max(2, round(400 * self.seconds))
    jobs: dict[str, Callable[[], Samples]] = {}
    for times in (1, 10):
      jobs[f"games x{times}"] = functools.partial(
        self._game, "games", name="rws", num_games=times * NUM_GAMES
      )
      jobs[f"episodes x{times}"] = functools.partial(
        self._once, "episodes", episodes=times * episodes
      )
    yield from self._interleaved(jobs)

  def start(self) -> Jobs:
    """The default run's start after one that warms the caches, and `--help`."""
    yield "first launch", self._start
    jobs: dict[str, Callable[[], Samples]] = {"launch": self._start}
    for name in commands.COMMANDS:
      jobs[f"help {name}"] = functools.partial(self._help, name)
    yield from self._interleaved(jobs)

  @property
  def _most(self) -> int:
    return min(2, len(self.launcher.cores))

  def _interleaved(self, jobs: Mapping[str, Callable[[], Samples]]) -> Jobs:
    for repeat in range(self.repeats):
      yield from list(jobs.items())[:: -1 if repeat % 2 else 1]

  def _game(self, module: str, **arguments: Any) -> Samples:
    with self.launcher.workload(module, **arguments) as meter:
      start_up = meter.start_up()
      (window,) = meter.windows(1, self.seconds / 5)
    window["cpu_seconds_per_call"] = (
      arguments.get("num_games", 1) / window["steps_per_cpu_second"]
    )
    return [start_up | window]

  def _peer(self, peer: str, patched: bool) -> Samples:
    """The first round of acting and learning is left out, as a warm-up."""
    with self.launcher.workload(
      _TRAINERS[peer], peer, _BATCHES, seats=SEATS, patched=patched
    ) as meter:
      return [meter.start_up() | meter.windows(1, self.seconds)[0]]

  def _train(
    self, changes: Mapping[str, Any], num_cores: int = 1, windows: int = 0
  ) -> Samples:
    with self.launcher.population(changes, num_cores) as population:
      start_up = population.meter.start_up()
      population.settle()
      samples = population.meter.windows(windows or self.repeats, self.seconds)
    run = population.run
    spec = environments.make(run.game, **run.rules).spec
    heads = table.get(run.agent).heads
    work = flops.per_step(architecture.Architecture(spec, run.network, heads))
    samples[0] |= start_up | {
      "flops_acting": work["acting"],
      "flops_learning": work["learning"],
      # A round of acting waits behind a full queue, and its weights can be a
      # round old.
      "policy_lag_bound": run.learner.queue_size + 2 * run.acting.batches,
    }
    return samples

  def _steps(self) -> Samples:
    """A window of the default run, and that window grown to ten times it."""
    with self.launcher.population({}, self._most) as population:
      meter = population.meter
      meter.start_up()
      population.settle()
      start = meter.read()
      short = meter.between(start, meter.read(start.seconds + self.seconds / 2))
      goal = start.steps + 10 * short["steps"]
      meter.wait(lambda: meter.total("steps") >= goal)
      long = meter.between(start, meter.read())
    # It ends with a cycle, a little past the goal, and is scaled back to it.
    long["cpu_seconds"] *= 10 * short["steps"] / long["steps"]
    long["steps"] = 10 * short["steps"]
    names = ("steps", "cpu_seconds", "memory_gb", "policy_lag")
    return [
      {f"{name}_x1": short[name] for name in names}
      | {f"{name}_x10": long[name] for name in names}
      | {"other_cores": long["other_cores"]}
    ]

  def _products(self) -> Samples:
    return self._once("products", seconds=self.seconds / 2)

  def _once(self, module: str, **arguments: Any) -> Samples:
    with self.launcher.workload(module, **arguments) as meter:
      meter.wait(lambda: meter.lines)
    return meter.lines

  def _start(self) -> Samples:
    with self.launcher.population({}, self._most) as population:
      return [population.meter.start_up()]

  def _help(self, name: str) -> Samples:
    command = ["opre.launchers.cli", name, "--help"]
    with self.launcher.command(command) as (tree, _):
      meter_lib.Meter(tree, []).wait(lambda: tree.exit_code == 0)
      return [{"seconds": time.monotonic() - tree.started}]
