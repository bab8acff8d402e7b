"""numba's `njit`, with a cache that follows everything a kernel is made from.

numba's own cache looks at the function's file alone, though the functions and
constants of other modules are compiled into it too.
"""

from collections.abc import Callable
import contextlib
import functools
import hashlib
import pathlib
import sys
import types
from typing import Any

import numba


def cached(function: Callable[..., Any] | None = None, **options: Any) -> Any:
  """Decorates as `numba.njit(**options)` does, and keeps the result on disk."""
  if function is None:
    return functools.partial(cached, **options)
  # numba names its files after the function.
  function.__qualname__ += f"_{_digest(function.__module__)}"
  # Where no folder can be written, each process compiles for itself.
  with contextlib.suppress(RuntimeError):
    return numba.njit(cache=True, **options)(function)
  return numba.njit(**options)(function)


def sources(module: types.ModuleType) -> list[pathlib.Path]:
  """Returns the files of a module, and of all that it imports from opre."""
  found = [module]
  for each in found:
    found += {
      value
      for value in vars(each).values()
      if isinstance(value, types.ModuleType)
      and value.__name__.startswith("opre.")
      and not hasattr(value, "__path__")
      and value not in found
    }
  found.sort(key=lambda each: each.__name__)
  return [pathlib.Path(str(each.__file__)) for each in found]


@functools.cache
def _digest(module: str) -> str:
  code = b"".join(path.read_bytes() for path in sources(sys.modules[module]))
  return hashlib.sha256(code).hexdigest()[:12]
