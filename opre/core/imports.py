"""Loads the objects that users name as `package.module:name`."""

import importlib
import re
from typing import Any

from opre.core import errors

_REFERENCE = re.compile(r"[^\W\d]\w*(\.\w+)*:[^\W\d]\w*")


def is_reference(text: str) -> bool:
  """Returns whether `text` has the form `package.module:name`."""
  return _REFERENCE.fullmatch(text) is not None


def load(reference: str) -> Any:
  """Imports `package.module:name`. Only text that the user typed goes here."""
  module_name, _, name = reference.partition(":")
  try:
    module = importlib.import_module(module_name)
  except Exception as error:
    raise errors.UserError(
      f"Cannot import {module_name!r} for {reference!r}: "
      f"{type(error).__name__}: {error}. The module must load, from the current"
      " folder, PYTHONPATH or an installed package."
    ) from error
  if not hasattr(module, name):
    public = [key for key in vars(module) if not key.startswith("_")]
    raise errors.unknown(f"name in {module_name}", name, public)
  return getattr(module, name)
