"""Named arrays and a JSON header in one `.npz` file. Never a pickle."""

from collections.abc import Mapping
import io
import json
import os
from typing import Any
import zipfile

import numpy as np

from opre.core import errors
from opre.runs import files
from opre.runs import versioned

_HEADER = "header.json"
_MAX_BYTES = 2**32


class DamagedError(errors.UserError):
  """A file cannot be read as an archive."""


def save(
  path: str | os.PathLike[str],
  kind: str,
  version: int,
  header: Mapping[str, Any],
  arrays: Mapping[str, np.ndarray],
) -> None:
  """Writes an archive atomically. Equal contents give equal bytes."""
  buffer = io.BytesIO()
  with zipfile.ZipFile(buffer, "w") as archive:
    text = json.dumps({"format": kind, "format_version": version, **header})
    archive.writestr(zipfile.ZipInfo(_HEADER), text)
    for name, array in arrays.items():
      with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as entry:
        np.save(entry, array, allow_pickle=False)
  files.write(path, buffer.getvalue())


def load(
  path: str | os.PathLike[str], kind: str, version: int
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
  """Returns the header and arrays of a `kind` no newer than `version`."""
  try:
    with zipfile.ZipFile(path) as archive:
      if sum(entry.file_size for entry in archive.infolist()) > _MAX_BYTES:
        raise errors.UserError(f"{path} is past the 4 GB limit of a {kind}.")
      header = json.loads(archive.read(_HEADER))
      if (found := header.pop("format")) != kind:
        raise errors.UserError(f"{path} is a {found}, not a {kind}.")
      versioned.check(path, header.pop("format_version"), version)
      arrays = {
        name.removesuffix(".npy"): np.lib.format.read_array(
          io.BytesIO(archive.read(name)), allow_pickle=False
        )
        for name in archive.namelist()
        if name != _HEADER
      }
  except errors.UserError:
    raise
  except FileNotFoundError:
    raise errors.UserError(f"There is no {kind} at {path}.") from None
  except Exception as error:  # zipfile and NumPy raise many kinds.
    raise DamagedError(
      f"{path} is truncated, damaged or not a {kind} ({error})."
    ) from error
  return header, arrays
