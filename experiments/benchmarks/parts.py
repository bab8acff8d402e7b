"""What each part of the benchmark launches, and for how long.

One launch runs at a time, on one core unless stated. Those that are compared
are each started once, and then take turns, in an order that reverses with each
repeat. The others are measured in consecutive windows.
"""

from collections.abc import Callable, Iterator, Mapping
import contextlib
import dataclasses
import functools
import itertools
import pathlib
import tempfile
import time
from typing import Any

from opre import environments
from opre.agents import table
from opre.core import architecture
from opre.core import commands
from opre.core import errors
from opre.core import stages
from opre.experiments.benchmarks import flops
from opre.experiments.benchmarks import launches
from opre.experiments.benchmarks import meter as meter_lib
from opre.experiments.benchmarks.workloads import task

Samples = list[meter_lib.Figures]
Jobs = Iterator[tuple[str, Callable[[], Samples]]]

PARTS = {
  "games": "ours beside dmlab2d",
  "training": "baseline beside Sample Factory, RecurrentPPO and PufferLib",
  "limit": "the paper preset beside the matrix-product limit",
  "default": "the default run's second stage on one core and two",
  "learner": "a learner alone, on a GPU if there is one",
  "scaling": "ten times the steps, games and episodes",
  "members": "6 members against 1",
  "memory": "14 members",
  "start": "launch to first update, and --help",
}
USUAL = ("games", "training", "limit", "default", "learner", "scaling")
NETWORKS = ("laptop", "paper")  # The presets whose learners are measured.
NUM_GAMES = 1024
# The seats that act at once in the training comparison, for every trainer.
# With fewer, the peers lose time to their overhead on each call.
SEATS = 768
_BATCHES = SEATS // task.BATCH_SIZE
BASELINE = {
  "agent": "baseline",
  "game": task.GAME,
  "recipe": "plain",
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
  "saving.checkpoint_seconds": 3600,  # Or one would be due after every pause.
}
# The limit counts the network's products, and SOAP would add its own.
PAPER: dict[str, Any] = {
  "agent": "opre",
  "preset": "paper",
  "learner.optimiser": "adam",
  "learner.queue_size": 6,
}
# On rws, the options are distinct after about half of these steps.
_DISCOVERY_STEPS = 1_500_000
_DEFAULT = {"discovery.max_share": _DISCOVERY_STEPS / launches.ENDLESS}
# At so many `seconds`, a window of the default run holds one snapshot's steps,
# and so the evaluator's work on one.
_SNAPSHOT_SECONDS = 5
# The peers that each part needs.
PEERS = {
  "games": ("dmlab2d",),
  "training": ("sample_factory", "sb3_contrib", "pufferlib"),
}


@dataclasses.dataclass(frozen=True)
class Plan:
  """Each part is a method that yields named jobs, in the order to run them.

  Attributes:
    launcher: Starts them.
    repeats: The samples of each figure.
    seconds: The least length of a window of training. Other times follow it.
    held: Ends the launches that are paused, and deletes the runs that are kept.
  """

  launcher: launches.Launcher
  repeats: int
  seconds: float
  held: contextlib.ExitStack = dataclasses.field(
    default_factory=contextlib.ExitStack
  )

  def games(self) -> Jobs:
    """Each game, batched and single, and Lab2D's."""
    turns = {}
    for name in environments.NAMES:
      for form, count in (("batched", NUM_GAMES), ("single", 1)):
        turns[f"{name} {form}"] = self._game(
          "games", name=name, num_games=count
        )
    return self._in_turns(
      {"dmlab2d": self._game("lab2d", peer="dmlab2d")} | turns
    )

  def training(self) -> Jobs:
    """Our `baseline`, and the peers."""
    appo = functools.partial(self._peer, "appo", "sample_factory")
    return self._in_turns(
      {
        "baseline": self._baseline(),
        "sample_factory patched": appo(patched=True),
        "pufferlib": self._peer("puffer", "pufferlib"),
        "sb3_contrib patched": self._peer("recurrent_ppo", "sb3_contrib"),
        "sample_factory": appo(patched=False),
      }
    )

  def limit(self) -> Jobs:
    """The `paper` preset, between two measurements of the core's best rate."""
    yield "products", self._products
    yield "paper", functools.partial(self._train, PAPER)
    yield "products", self._products

  def default(self) -> Jobs:
    """`population` with no flags in its second stage, on one core and two."""
    return self._in_turns(
      {"one core": self._default(1), "two cores": self._default(2)}
    )

  def learner(self) -> Jobs:
    """Updates on one batch, for each preset's network and optimiser."""
    for preset in NETWORKS:
      yield f"{preset} learner", functools.partial(self._learner, preset)

  def members(self) -> Jobs:
    """The plain recipe with two sizes of population."""
    for name, size in (("1 member", 1), ("6 members", 6)):
      changes = {"recipe": "plain", "population_size": size}
      yield name, functools.partial(self._train, changes)

  def memory(self) -> Jobs:
    """The plain recipe with 14 members, on two cores if there are two."""
    short = dataclasses.replace(self, seconds=self.seconds / self.repeats)
    changes = {"recipe": "plain", "population_size": 14}
    yield "14 members", functools.partial(short._train, changes, self._most)

  def scaling(self) -> Jobs:
    """Ten times the steps, the games in a batch, and the episodes scored."""
    yield "steps", self._steps
    yield from self._in_turns(
      {
        f"games x{n}": self._game("games", name="rws", num_games=n * NUM_GAMES)
        for n in (1, 10)
      }
    )
    episodes = max(2, round(400 * self.seconds))
    score = functools.partial(self._once, "episodes")
    yield from self._interleaved(
      {
        f"episodes x{n}": functools.partial(score, episodes=n * episodes)
        for n in (1, 10)
      }
    )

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

  def _in_turns(self, launched: Mapping[str, meter_lib.Turns]) -> Jobs:
    """Each starts at its first turn, and ends after its last."""

    def sample(turns: meter_lib.Turns, repeats: Iterator[int]) -> Samples:
      self.held.callback(turns.close)
      figures = next(turns)
      if next(repeats) == self.repeats:
        turns.close()
      return [figures]

    return self._interleaved(
      {
        name: functools.partial(sample, turns, itertools.count(1))
        for name, turns in launched.items()
      }
    )

  def _game(self, module: str, **arguments: Any) -> meter_lib.Turns:
    with self.launcher.workload(module, **arguments) as meter:
      turns = meter.turns(self.seconds / 5, first=meter.start_up())
      with contextlib.closing(turns):
        for window in turns:
          rate = window["steps_per_cpu_second"]
          call = arguments.get("num_games", 1) / rate
          yield window | {"cpu_seconds_per_call": call}

  def _peer(self, module: str, peer: str, **arguments: Any) -> meter_lib.Turns:
    """The first round of acting and learning is left out, as a warm-up."""
    with self.launcher.workload(
      module, peer, _BATCHES, seats=SEATS, **arguments
    ) as meter:
      yield from meter.turns(self.seconds, first=meter.start_up())

  def _baseline(self) -> meter_lib.Turns:
    with self.launcher.population(BASELINE, 1) as population:
      first = _settled(population)
      yield from population.meter.turns(self.seconds, first=first)

  def _default(self, num_cores: int) -> meter_lib.Turns:
    with self._resumed(num_cores) as population:
      period = population.run.saving.snapshot_steps
      steps = period * self.seconds / _SNAPSHOT_SECONDS
      yield from population.meter.turns(steps=steps, first=_settled(population))

  @functools.cached_property
  def _discovered(self) -> pathlib.Path:
    """A default run that has just entered its second stage."""
    scratch = tempfile.TemporaryDirectory(prefix="opre-benchmark-")
    path = pathlib.Path(self.held.enter_context(scratch), "run")
    with self.launcher.population(_DEFAULT, self._most, path) as population:
      lines = population.meter.lines
      population.meter.wait(
        lambda: lines and lines[-1]["stage"] == stages.Stage.ANSWER
      )
    if not lines[-1]["found"]:
      raise errors.RunError(
        f"discovery found no partners in {lines[-1]['steps']:,} steps"
      )
    return path

  @contextlib.contextmanager
  def _resumed(self, num_cores: int) -> Iterator[launches.Population]:
    with tempfile.TemporaryDirectory(prefix="opre-benchmark-") as scratch:
      path = pathlib.Path(scratch, "run")
      launches.copy_run(self._discovered, path)
      with self.launcher.population(_DEFAULT, num_cores, path) as population:
        yield population

  def _train(self, changes: Mapping[str, Any], num_cores: int = 1) -> Samples:
    with self.launcher.population(changes, num_cores) as population:
      first = _settled(population)
      samples = population.meter.windows(self.repeats, self.seconds)
    samples[0] |= first
    return samples

  def _learner(self, preset: str) -> Samples:
    with self.launcher.learner(preset) as meter:
      start_up = meter.start_up()
      samples = meter.windows(self.repeats, self.seconds / 2)
    samples[0] |= start_up
    return samples

  def _steps(self) -> Samples:
    """Windows of the default run, and the first grown to ten times it."""
    with self._resumed(self._most) as population:
      meter = population.meter
      _settled(population)
      start = meter.read()
      end = meter.read(start.seconds + self.seconds / 2)
      steps, short = end.steps - start.steps, [meter.between(start, end)]
      for _ in range(min(self.repeats, 10) - 1):
        before, end = end, meter.read(steps=end.steps + steps)
        short.append(meter.between(before, end))
      long = meter.between(start, meter.read(steps=start.steps + 10 * steps))

    def scaled(window: meter_lib.Figures, times: int) -> meter_lib.Figures:
      """A window ends with a cycle, a little past its goal."""
      share = times * steps / window["steps"]
      return {
        f"steps_x{times}": times * steps,
        f"cpu_seconds_x{times}": window["cpu_seconds"] * share,
        f"memory_gb_x{times}": window["memory_gb"],
        f"policy_lag_x{times}": window["policy_lag"],
        "other_cores": window["other_cores"],
      }

    return [*(scaled(window, 1) for window in short), scaled(long, 10)]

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


def _settled(population: launches.Population) -> meter_lib.Figures:
  """Waits until a run is steady, and returns what is measured only once."""
  start_up = population.meter.start_up()
  population.settle()
  run = population.run
  spec = environments.make(run.game, **run.rules).spec
  heads = table.get(run.agent).heads
  work = flops.per_step(architecture.Architecture(spec, run.network, heads))
  return start_up | {
    "flops_acting": work["acting"],
    "flops_learning": work["learning"],
    # A round of acting waits behind a full queue, and its weights can be a
    # round old.
    "policy_lag_bound": run.learner.queue_size + 2 * run.acting.batches,
  }
