"""Turns Ctrl-C and a scheduler's TERM into a request to save and stop."""

from collections.abc import Iterator
import contextlib
import signal
import threading
import time
from typing import NoReturn

from opre.core import errors
from opre.core import narration

# `uv run` passes on a signal that the terminal has already sent to its child.
_ECHO_SECONDS = 1.0


class Request:
  """Whether the user has asked a run to stop.

  Attributes:
    signal: The first signal that arrived, if any has.
  """

  def __init__(self) -> None:
    self.signal: int | None = None
    self._arrived = 0.0

  def catch(self, number: int, _: object) -> None:
    if self.signal is None:
      self.signal, self._arrived = number, time.monotonic()
    elif (
      number == signal.SIGINT
      and time.monotonic() - self._arrived > _ECHO_SECONDS
    ):
      raise KeyboardInterrupt  # A second Ctrl-C does not wait.

  def end(self, where: str) -> NoReturn:
    """Once a run has saved, ends its caller as the signal would have."""
    message = f"Stopped and saved {where}. The same command resumes it."
    narration.say(message)
    if self.signal == signal.SIGINT:
      raise errors.Stopped(message) from None
    raise SystemExit(128 + (self.signal or 0)) from None


@contextlib.contextmanager
def listening() -> Iterator[Request]:
  """Catches INT, TERM and HUP, unless this is not the main thread."""
  request = Request()
  numbers = [signal.SIGINT, signal.SIGTERM]
  hang_up = getattr(signal, "SIGHUP", None)
  if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN:  # Not `nohup`.
    numbers.append(hang_up)
  if threading.current_thread() is not threading.main_thread():
    numbers = []
  before = {number: signal.signal(number, request.catch) for number in numbers}
  try:
    yield request
  finally:
    for number, handler in before.items():
      signal.signal(number, handler)
