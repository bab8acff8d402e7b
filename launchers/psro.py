"""Grows a population by best responses, or estimates its exploitability.

Each iteration solves the game among the players so far, trains a response to
that equilibrium, scores it on fresh episodes and adds it. The same command
resumes, and a larger --iterations goes on.
"""

if __name__ == "__main__" and not __package__:
  import _checkout  # noqa: F401

import functools
import pathlib
from typing import Any

from absl import flags

from opre.core import config
from opre.core import errors
from opre.experiments import jobs
from opre.experiments.training import run_flags
from opre.launchers import command

_DEFAULTS: dict[str, Any] = {
  "agent": "baseline",
  "population_size": 1,
  "acting.past_share": 0.0,
  "evaluation.episodes": 0,  # Progress shows the return against the mixture.
}
_LAPTOP: dict[str, Any] = {
  "num_steps": 10_000_000,
  "learner.cooldown": 0.4,
  "loss.entropy": 0.001,
}

_HELP = {
  "population_size": "The responses tried each iteration; the best is added.",
  "logdir": "The folder. Default: runs/psro-<agent>-<game>-<preset>-<seed>.",
}


def define_flags(values: flags.FlagValues) -> None:
  string = functools.partial(flags.DEFINE_string, flag_values=values)
  integer = functools.partial(
    flags.DEFINE_integer, upper_bound=10_000_000, flag_values=values
  )
  string(
    "players",
    "random",
    "The first population, comma-separated: random, shipped players or sets,"
    " snapshots, run folders, package.module:name.",
  )
  integer("iterations", 3, "The responses to add.", lower_bound=1)
  flags.DEFINE_boolean(
    "exploitability",
    False,
    "Only estimates that of --players, by training one response.",
    flag_values=values,
  )
  string(
    "weights",
    None,
    "The first mixture: nash, uniform, or a number for each player. Default:"
    " nash, but uniform with --exploitability.",
  )
  integer("episodes", 4000, "For each exploitability.", lower_bound=2)
  integer("pair_episodes", 1000, "For each meta-game pair.", lower_bound=4)
  run_flags.define(values, without=("opponents", "recipe"))
  for name, value in (_DEFAULTS | _LAPTOP).items():
    if name in values:
      values.set_default(name, str(value))
  for name, text in _HELP.items():
    values[name].help = text


def _settings(values: flags.FlagValues) -> tuple[config.Run, pathlib.Path]:
  if values.exploitability and values["iterations"].present:
    raise errors.UserError(
      "--exploitability trains one response. Leave out --iterations."
    )
  defaults = _DEFAULTS | {"opponents": values.players}
  run = run_flags.load(values, defaults)
  if run.preset == "laptop":
    run = run_flags.load(values, defaults | _LAPTOP)
  folder = run_flags.logdir(values, run)
  if not values.logdir:
    folder = folder.with_name(f"psro-{folder.name}")
  return run, folder


def main(values: flags.FlagValues) -> None:
  run, folder = _settings(values)
  from opre.experiments.evaluation import standings
  from opre.experiments.psro import history
  from opre.experiments.psro import psro as psro_lib
  from opre.experiments.psro import start as start_lib

  iterations = 1 if values.exploitability else values.iterations
  run, game, initial_population = start_lib.prepare(
    run, values.players, iterations, folder
  )
  weights = values.weights or ("uniform" if values.exploitability else "nash")
  start = history.Start(
    players={
      each.name: each.info.get("fingerprint") for each in initial_population
    },
    weights=start_lib.weights(weights, len(initial_population)),
    episodes=values.episodes,
    pair_episodes=values.pair_episodes + values.pair_episodes % 2,
  )
  with jobs.locked(folder / ".psro.lock") as is_ours:
    if not is_ours:
      raise errors.UserError(
        f"Another PSRO is using {folder}. Stop it, or choose another --logdir."
      )
    growth = psro_lib.Psro(run, game, initial_population, start, folder)
    if done := len(growth.history.iterations):
      print(f"Resuming after iteration {done}.", flush=True)
    if done == iterations:
      growth.reopen_last()
    for number in range(len(growth.history.iterations) + 1, iterations + 1):
      mixture = growth.mixture()
      against = history.mixture_text(mixture)
      print(f"Iteration {number} of {iterations}: {against}", flush=True)
      growth.respond(mixture)
      if number < iterations:
        print(f"\n{growth.text()}\n", flush=True)
    if not values.exploitability:
      print(f"\n{standings.describe(growth.solve().summary)}")
    print(f"\n{growth.text()}\nThe results are in {folder}.")


if __name__ == "__main__":
  command.run("psro", __doc__, define_flags, main)
