"""One emulator with the contest's actions, frame skip and time limit."""

import multiprocessing
import signal
from typing import Any

import gymnasium
import numpy as np
from PIL import Image
import stable_retro

from opre.core import game
from opre.core import transfer
from opre.environments.retro import catalogue

RESTART = len(transfer.BUTTONS)


class Emulator(gymnasium.Env):
  """Plays one game of a `game.GameBatch`. A process can hold only one.

  The action `RESTART` begins an episode, and `info` tells when one ends. So a
  vector environment never restarts it unasked.
  """

  def __init__(self, level: catalogue.Level, frame_size: int, max_steps: int):
    self._level, self._max_steps = level, max_steps
    shape = (frame_size, frame_size, transfer.FRAME_STACK)
    self.observation_space = gymnasium.spaces.Box(0, 255, shape, np.uint8)
    self.action_space = gymnasium.spaces.Discrete(RESTART + 1)
    self._frames = np.zeros(shape, np.uint8)
    self._steps = -1  # While the game is over.
    self._env: Any = None

  def reset(
    self, *, seed: int | None = None, options: Any = None
  ) -> tuple[np.ndarray, dict[str, Any]]:
    """Starts the emulator, but no episode."""
    super().reset(seed=seed)
    if multiprocessing.parent_process():  # The parent decides when to stop.
      for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    self._env = self._env or stable_retro.make(
      **self._level._asdict(), render_mode=None
    )
    self._masks = np.array(
      [[b in combo for b in self._env.buttons] for combo in transfer.BUTTONS]
    )
    return self._frames, {}

  def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, Any]:
    reward, ended, step_type = 0.0, False, game.MID
    if action == RESTART:
      self._screen, _ = self._env.reset()
      self._steps, self._action, step_type = 0, 0, game.FIRST
      self._frames = np.dstack([self._grey()] * transfer.FRAME_STACK)
    elif self._steps < 0:
      ended, step_type = True, game.IDLE
    else:
      reward, ended = self._play(action)
      self._frames = np.dstack([self._frames[..., 1:], self._grey()])
      if ended or self._steps >= self._max_steps:
        self._steps, step_type = -1, game.LAST
    info = {"step_type": step_type, "discount": float(not ended)}
    return self._frames, reward, False, False, info

  def screen(self) -> np.ndarray:
    return self._screen

  def close(self) -> None:
    if self._env:
      self._env.close()

  def _play(self, action: int) -> tuple[float, bool]:
    sticks, total = self.np_random.random() < transfer.STICKY, 0.0
    for frame in range(transfer.FRAME_SKIP):
      pressed = self._action if sticks and not frame else action
      self._screen, reward, ended, _, _ = self._env.step(self._masks[pressed])
      total += reward
      if ended:
        break
    self._action, self._steps = action, self._steps + 1
    return total, ended

  def _grey(self) -> np.ndarray:
    image = Image.fromarray(self._screen).convert("L")
    size = len(self._frames)
    return np.asarray(image.resize((size, size), Image.Resampling.BOX))
