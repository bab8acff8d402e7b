"""Plays or watches seat 0 of a match in a terminal."""

from collections.abc import Iterator
import contextlib
import curses
import os
import sys
import time

import numpy as np

from opre.core import errors
from opre.environments import matches
from opre.environments import scenes
from opre.environments.grid import rules
from opre.environments.viewer import keyboards
from opre.environments.viewer import text_rendering

_ACTIONS = {
  curses.KEY_UP: rules.Action.FORWARD,
  curses.KEY_DOWN: rules.Action.BACKWARD,
  curses.KEY_LEFT: rules.Action.TURN_LEFT,
  curses.KEY_RIGHT: rules.Action.TURN_RIGHT,
  ord("w"): rules.Action.FORWARD,
  ord("s"): rules.Action.BACKWARD,
  ord("a"): rules.Action.STEP_LEFT,
  ord("d"): rules.Action.STEP_RIGHT,
  ord(" "): rules.Action.TAG,
  ord("."): rules.Action.WAIT,
}
_ACTION_HELP = (
  "Up/w forward  Down/s back  Left/Right turn  a/d sidestep  Space tag  . wait"
)
_NO_KEY = -1


class Terminal:
  """The screen and the keys. Make one with `opened`."""

  def __init__(
    self,
    window: curses.window,
    keyboard: keyboards.Keyboard | None,
    whole_map: bool,
    speed: float | None,
  ):
    self._window = window
    self._keyboard = keyboard
    self._whole_map = whole_map
    self._speed = speed
    self._styles = _styles()
    self._news = ""
    self._quit = False

  def play(self, match: matches.Match) -> list[tuple[scenes.Scene, np.ndarray]]:
    """Plays until the end or a quit. Returns each scene with its returns."""
    self._news = ""
    moments = [(match.scene, match.returns)]
    while not match.over:
      self._wait_for_step(match)
      if self._quit:
        break
      match.step()
      moments.append((match.scene, match.returns))
      if match.scene.engaged[0]:
        reward = match.frame.reward[0, 0]
        self._news = f"A hit in step {match.scene.steps} paid {reward:+z.4g}."
    return moments

  def ask_for_another(self, match: matches.Match, offer: bool) -> bool:
    """Shows how `match` ended, and returns whether to play again."""
    while not self._quit:
      self._draw(match, "n next episode  q quit" if offer else "q quit")
      if self._key(None) == ord("n") and offer:
        return True
    return False

  def _wait_for_step(self, match: matches.Match) -> None:
    """Returns at the next tick, or with no speed at the next action key."""
    due = time.monotonic() + 1 / self._speed if self._speed else None
    while not self._quit:
      self._draw(match, "m map or own view  q quit")
      key = self._key(due)
      if key == ord("m"):
        self._whole_map = not self._whole_map
      if self._keyboard and key in _ACTIONS:
        self._keyboard.action = _ACTIONS[key]
      if time.monotonic() >= due if due else key in _ACTIONS:
        return

  def _key(self, due: float | None) -> int:
    wait = max(int(1000 * (due - time.monotonic())), 0) + 1 if due else -1
    self._window.timeout(wait)
    try:
      key = self._window.getch()
    except KeyboardInterrupt:  # Quitting keeps what has been recorded.
      key = ord("q")
    if ord("A") <= key <= ord("Z"):
      key = ord(chr(key).lower())
    hung_up = key == _NO_KEY and not os.isatty(sys.stdin.fileno())
    self._quit = key == ord("q") or hung_up
    return key

  def _draw(self, match: matches.Match, keys: str) -> None:
    scene = match.scene
    # Even an opponent's name may give its strategy away.
    reveal = self._whole_map or match.over
    news = self._news
    if match.over:
      news = f"Episode over. {news if scene.engaged[0] else 'Time ran out.'}"
    seats = range(len(match.names) if reveal else 1)
    below = [_describe(match, p) for p in seats]
    below += [_ACTION_HELP] if self._keyboard and not match.over else []
    below.append(keys)
    height, width = self._window.getmaxyx()
    if reveal:
      glyphs, own = text_rendering.whole_map(scene, 0), scene.position[0] + 1
    else:
      glyphs = text_rendering.own_view(scene, 0)
      own = (scene.rules.view_ahead, scene.rules.view_left)
    # A board that does not fit is narrowed, and then scrolls with the player.
    cell = 2 if 2 * len(glyphs[0]) <= width else 1
    rows = _around(own[0], len(glyphs), max(height - 2 - len(below), 5))
    columns = _around(own[1], len(glyphs[0]), width // cell)
    self._window.erase()
    self._write(0, 0, f"Step {scene.steps} of {scene.rules.max_steps}")
    self._write(1, 0, news, curses.A_BOLD)
    for y, row in enumerate(glyphs[rows], start=2):
      for x, glyph in enumerate(row[columns]):
        self._write(y, x * cell, glyph.text[:cell], self._styles[glyph.style])
    for y, line in enumerate(below, start=2 + len(glyphs[rows])):
      self._write(y, 0, line)
    self._window.refresh()

  def _write(self, y: int, x: int, text: str, style: int = 0) -> None:
    with contextlib.suppress(curses.error):  # Off the edge of the screen.
      self._window.addnstr(y, x, text, self._window.getmaxyx()[1] - x, style)


@contextlib.contextmanager
def opened(
  keyboard: keyboards.Keyboard | None, whole_map: bool, speed: float | None
) -> Iterator[Terminal]:
  """Takes over the terminal, and restores it afterwards.

  Args:
    keyboard: Seat 0's policy, if the person is playing and not watching.
    whole_map: Whether to begin with the map and not seat 0's own view.
    speed: Steps a second. With None, each action key plays one step.
  """
  if not (sys.stdin.isatty() and sys.stdout.isatty()):
    raise errors.UserError(
      "Playing or watching needs a terminal. To record a GIF without one, give"
      " --output=FILE.gif and a --player other than keyboard."
    )
  try:
    curses.setupterm()
    can_draw = bool(curses.tigetstr("cup"))
  except curses.error:
    can_draw = False
  if not can_draw:
    raise errors.UserError(
      f"Cannot draw on a terminal of type {os.environ.get('TERM', '')!r}. Set"
      " TERM to its real type, for example TERM=xterm."
    )
  window = curses.initscr()
  try:
    curses.noecho()
    curses.cbreak()
    window.keypad(True)
    with contextlib.suppress(curses.error):  # Not all can hide the cursor.
      curses.curs_set(0)
    yield Terminal(window, keyboard, whole_map, speed)
  finally:
    curses.endwin()


def _styles() -> dict[str, int]:
  styles = {
    "floor": curses.A_DIM,
    "seen": curses.A_BOLD,
    "wall": curses.A_DIM,
    "own": curses.A_REVERSE,
  }
  colours = {
    "rock": curses.COLOR_RED,
    "paper": curses.COLOR_CYAN,
    "scissors": curses.COLOR_YELLOW,
    "tagged": curses.COLOR_YELLOW,
    "other": curses.COLOR_MAGENTA,
  }
  styles |= dict.fromkeys(colours, curses.A_BOLD) | {"other": curses.A_REVERSE}
  with contextlib.suppress(curses.error):  # The terminal has no colours.
    curses.start_color()
    curses.use_default_colors()
    for pair, (name, colour) in enumerate(colours.items(), start=1):
      curses.init_pair(pair, colour, -1)
      styles[name] |= curses.color_pair(pair)
  return styles


def _describe(match: matches.Match, p: int) -> str:
  scene = match.scene
  counts = zip(rules.RESOURCES, scene.inventory[p], strict=True)
  parts = [f"{p:x}:", *(f"{name} {count:<2}" for name, count in counts)]
  parts += [f"return {match.returns[p]:<+z6.4g}", match.names[p]]
  if scene.frozen[p]:
    parts.append(f"(frozen for {scene.frozen[p]})")
  elif scene.cooldown[p]:
    parts.append(f"(no tag for {scene.cooldown[p]})")
  return " ".join(parts)


def _around(centre: int, total: int, room: int) -> slice:
  start = max(min(centre - room // 2, total - room), 0)
  return slice(start, start + room)
