"""Plays a tournament's jobs on every core."""

from collections.abc import Generator, Iterator, Sequence
import contextlib
import functools
import multiprocessing
from multiprocessing import connection
import os
import signal
import threading

import threadpoolctl

from opre.agents import behaviour
from opre.agents import players as players_lib
from opre.core import errors
from opre.core import failures
from opre.core import game as game_lib
from opre.core import policy
from opre.distributed import spawning
from opre.experiments.evaluation import match_log
from opre.experiments.evaluation import round_robin
from opre.networks.cpu import forward


def play(
  game: game_lib.Game,
  players: Sequence[policy.Player],
  jobs: Sequence[round_robin.Job],
  seed: int,
  workers: int,
) -> Generator[match_log.Batch, None, None]:
  """Yields each job's result as it finishes. Closing it stops the workers."""
  parcels = [_parcel(player) for player in players]
  if min(workers, len(jobs)) <= 1 or None in parcels:
    with threadpoolctl.threadpool_limits(1):
      for job in jobs:
        members = [players[i] for i in job.members()]
        yield round_robin.play(game, members, job, seed)
    return
  waiting = list(reversed(jobs))
  with contextlib.ExitStack() as stack:
    needed = sorted({i for job in jobs for i in job.members()})
    named = [p for i in needed if isinstance(p := parcels[i], tuple)]
    idle = [
      stack.enter_context(_worker(game, named, seed)) for _ in jobs[:workers]
    ]
    busy: list[connection.Connection] = []
    try:
      while waiting or busy:
        while waiting and idle:
          job = waiting.pop()
          busy.append(idle.pop())
          busy[-1].send(([parcels[i] for i in job.members()], job))
        ready = connection.wait(busy)
        for pipe in [pipe for pipe in busy if pipe in ready]:
          result = pipe.recv()
          if isinstance(result, Exception):
            raise result
          yield result
          busy.remove(pipe)
          idle.append(pipe)
    except (EOFError, ConnectionError):
      raise errors.RunError(
        "A worker died. The same command resumes; --workers=1 needs less"
        " memory, and plays in this process."
      ) from None


def _parcel(player: policy.Player) -> policy.Player | match_log.Identity | None:
  """Our weights are sent, because a run in training moves on to newer ones.

  Anything else may belong to a framework whose objects do not pickle, so a
  worker loads it by name. None stands for one that has no such name.
  """
  if type(player.policy) is behaviour.Behaviour and isinstance(
    player.policy.forward, forward.NumpyForward
  ):
    return policy.Player(player.name, player.policy, player.info)
  is_named = "inputs" in player.info and "__main__:" not in player.name
  return match_log.identity(player) if is_named else None


@contextlib.contextmanager
def _worker(
  game: game_lib.Game, named: Sequence[match_log.Identity], seed: int
) -> Iterator[connection.Connection]:
  """Unlike those of an executor, this process can be stopped in mid-job."""
  context = multiprocessing.get_context("spawn")
  ours, theirs = context.Pipe()
  process = context.Process(target=_serve, args=(theirs, game, named, seed))
  spawning.start(process)
  theirs.close()
  try:
    yield ours
  finally:
    process.kill()
    process.join()
    ours.close()


def _serve(
  pipe: connection.Connection,
  game: game_lib.Game,
  named: Sequence[match_log.Identity],
  seed: int,
) -> None:
  signal.signal(signal.SIGINT, signal.SIG_IGN)  # The launcher answers Ctrl-C.
  threading.Thread(target=_exit_with_launcher, daemon=True).start()

  @functools.cache
  def load(identity: match_log.Identity) -> policy.Player:
    (player,) = players_lib.load(identity[0], game.spec)
    if match_log.identity(player) != identity:
      raise errors.UserError(
        f"{player.name} has newer weights than when the tournament began. Name"
        " one snapshot, or pass --workers=1."
      )
    return player

  with contextlib.suppress(EOFError):
    while True:
      parcels, job = pipe.recv()
      try:
        for identity in named:  # At once, before their files can move on.
          load(identity)
        members = [load(p) if isinstance(p, tuple) else p for p in parcels]
        with threadpoolctl.threadpool_limits(1):
          pipe.send(round_robin.play(game, members, job, seed))
      except Exception as error:
        pipe.send(failures.of_node(error, "A worker", always_traceback=False))


def _exit_with_launcher() -> None:
  launcher = multiprocessing.parent_process()
  assert launcher is not None
  launcher.join()
  os._exit(1)
