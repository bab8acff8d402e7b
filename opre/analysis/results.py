"""The files in which a tournament leaves its results."""

import dataclasses
import os
import pathlib
from typing import NamedTuple

from opre.analysis import summaries
from opre.analysis import tables
from opre.core import errors
from opre.core import labels
from opre.io import columns
from opre.io import spreadsheets
from opre.runs import versioned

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
  contents = {
    SUMMARY: versioned.text(_VERSION, summary).encode(),
    PAYOFFS: tables.to_csv(table.names, table.payoffs),
    RANKING: spreadsheets.to_csv(ranking(summary)),
  }
  if table.standard_errors is not None:
    contents[STANDARD_ERRORS] = tables.to_csv(
      table.names, table.standard_errors
    )
  return contents


def ranking(summary: summaries.Summary) -> columns.Table:
  """Returns the content of `RANKING`: a row for each player, best first."""
  header = [field.name for field in dataclasses.fields(summaries.Standing)]
  header += ["weight", "weight_low", "weight_high"]
  rows = [
    [
      *dataclasses.astuple(standing),
      summary.weights[standing.name],
      *(summary.weights_ci95 or {}).get(standing.name, (None, None)),
    ]
    for standing in summary.ranking
  ]
  if found := label(summary):
    header.append("label")
    entrants = {each.name: each for each in found.players}
    mark = ["Unchecked"] if summary.source.get("unchecked_pairs") else []
    for row, standing in zip(rows, summary.ranking, strict=True):
      own = dataclasses.replace(found, players=[entrants[standing.name]])
      row.append("; ".join(own.lines() + mark))
  return columns.Table(header, rows)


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
  ranked = summary.ranking
  table = dataclasses.replace(
    table,
    architectures={s.name: s.architecture for s in ranked if s.architecture},
    populations={s.name: s.population for s in ranked if s.population},
    notes=tuple(summary.notes),
    asymmetry=summary.asymmetry,
    source=summary.source,
  )
  return Results(table, summary)


def _summary(path: pathlib.Path) -> summaries.Summary:
  damaged = (
    "is damaged. Move it and the CSV files beside it away, and run the"
    " tournament's command again."
  )
  return versioned.read(path, _VERSION, summaries.Summary, damaged)
