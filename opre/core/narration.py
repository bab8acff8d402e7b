"""What long work says as it goes, which is nothing unless its caller asks."""

from collections.abc import Iterator
import contextlib
import contextvars

_IS_ON = contextvars.ContextVar("narration", default=False)
is_on = _IS_ON.get


@contextlib.contextmanager
def on(verbose: bool = True) -> Iterator[None]:
  """Turns it on or off, for this thread alone."""
  token = _IS_ON.set(verbose)
  try:
    yield
  finally:
    _IS_ON.reset(token)


def say(text: object) -> None:
  if is_on():
    print(text, flush=True)
