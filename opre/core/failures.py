"""Tells the user's mistakes from faults of ours, once something has raised."""

import errno
import os
import site
import sysconfig
import traceback

from opre.core import errors

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def wants_traceback() -> bool:
  return bool(os.environ.get("OPRE_TRACEBACK"))


def in_users_code(error: BaseException) -> str | None:
  """Says where the user's own game, policy or agent raised, if one did."""
  libraries = (
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
  )
  for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
    path = frame.f_code.co_filename
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    if (
      package not in ("opre", "__main__")
      and "site-packages" not in path
      and not path.startswith(libraries)
      and os.path.isabs(path)
    ):
      return (
        f"{path}, line {line}, in {frame.f_code.co_name} raised "
        f"{type(error).__name__}: {error}\n"
        "Mend it there. Set OPRE_TRACEBACK=1 for the whole traceback."
      )
  return None


def of_node(
  error: BaseException, name: str, always_traceback: bool
) -> errors.UserError | errors.RunError:
  """Returns the error to show when the node called `name` raises `error`."""
  if isinstance(error, errors.UserError):
    return error
  # TensorBoard writes through TensorFlow, whose errors carry only the text.
  if any(os.strerror(code) in str(error) for code in _NO_ROOM):
    return errors.UserError(
      f"{name} cannot write: {str(error).strip()}. Free some space and repeat "
      "the command; the last checkpoint is intact."
    )
  if isinstance(error, errors.RunError):
    return errors.RunError(f"{name} failed: {error}")
  brief = not always_traceback and not wants_traceback()
  if not (detail := in_users_code(error) if brief else None):
    detail = "".join(traceback.format_exception(error)).rstrip()
    summary = traceback.format_exception_only(error)[0].splitlines()[0]
    detail = f"{summary}\n{detail}"
  return errors.RunError(f"{name} failed: {detail}")
