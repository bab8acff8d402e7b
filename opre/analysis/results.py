"""The files in which a tournament leaves its results."""

import dataclasses
import json
import os
import pathlib
from typing import Any, NamedTuple

from opre.analysis import summaries
from opre.analysis import tables
from opre.core import errors
from opre.core import labels
from opre.core import settings
from opre.io import spreadsheets

SUMMARY = "nash.json"
PAYOFFS = "payoffs.csv"
STANDARD_ERRORS = "standard_errors.csv"
RANKING = "ranking.csv"
FILES = (SUMMARY, PAYOFFS, STANDARD_ERRORS, RANKING)

_VERSION = 1


class Results(NamedTuple):
  table: tables.Table
  summary: summaries.Summary


def to_files(results: Results) -> dict[str, bytes]:
  """Returns the content of each file, by name."""
  table, summary = results
  values = {"format_version": _VERSION, **settings.to_json(summary)}
  columns = [field.name for field in dataclasses.fields(summaries.Standing)]
  columns += ["weight", "weight_low", "weight_high"]
  ranking: list[list[Any]] = [columns] + [
    [
      *dataclasses.astuple(standing),
      summary.weights[standing.name],
      *(summary.weights_ci95 or {}).get(standing.name, (None, None)),
    ]
    for standing in summary.ranking
  ]
  if found := label(summary):
    columns.append("label")
    entrants = {each.name: each for each in found.players}
    mark = ["Unchecked"] if summary.source.get("unchecked_pairs") else []
    for row, standing in zip(ranking[1:], summary.ranking, strict=True):
      own = dataclasses.replace(found, players=[entrants[standing.name]])
      row.append("; ".join(own.lines() + mark))
  contents = {
    SUMMARY: (json.dumps(values, indent=2) + "\n").encode(),
    PAYOFFS: tables.to_csv(table.names, table.payoffs),
    RANKING: spreadsheets.to_csv(ranking),
  }
  if table.standard_errors is not None:
    contents[STANDARD_ERRORS] = tables.to_csv(
      table.names, table.standard_errors
    )
  return contents


def label(summary: summaries.Summary) -> labels.Label | None:
  """Returns None for a table that was read, or that opre 0.1.0 played."""
  stored = summary.source.get("label")
  return labels.Label(**stored) if stored else None


def has_errors(folder: pathlib.Path) -> bool:
  """Returns whether the results in `folder` include `STANDARD_ERRORS`."""
  return _summary(folder / SUMMARY).architectures.standard_errors is not None


def read(folder: str | os.PathLike[str]) -> Results:
  """Reads what `opre tournament --output=folder` wrote."""
  folder = pathlib.Path(folder)
  summary = _summary(folder / SUMMARY)
  table = tables.read(
    folder / PAYOFFS,
    "payoffs",
    folder / STANDARD_ERRORS if has_errors(folder) else None,
  )
  if list(table.names) != list(summary.weights):
    raise errors.UserError(
      f"{folder}: {PAYOFFS} and {SUMMARY} name different players. Run the"
      " tournament's command again."
    )
  ranking = summary.ranking
  table = dataclasses.replace(
    table,
    architectures={s.name: s.architecture for s in ranking if s.architecture},
    populations={s.name: s.population for s in ranking if s.population},
    notes=tuple(summary.notes),
    asymmetry=summary.asymmetry,
    source=summary.source,
  )
  return Results(table, summary)


def _summary(path: pathlib.Path) -> summaries.Summary:
  try:
    values = json.loads(path.read_bytes())
    if (version := values.pop("format_version")) == _VERSION:
      return summaries.Summary(**values)
  except OSError as error:
    raise errors.UserError(f"Cannot read {path}: {error.strerror}.") from None
  except (AttributeError, KeyError, TypeError, ValueError) as error:
    raise errors.UserError(
      f"{path} is damaged. Move it and the CSV files beside it away, and run"
      " the tournament's command again."
    ) from error
  raise errors.UserError(
    f"{path} has format {version!r:.20}, and this opre reads {_VERSION}."
    " Upgrade opre."
  )
