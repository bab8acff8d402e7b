"""Reduces finished runs to the tables in `docs/results`.

    python tools/keep.py reproduce runs/reproduce-laptop
    python tools/keep.py long runs/long "COMMIT: opre population ..."
    python tools/keep.py discovery_long runs/long "COMMIT: opre population ..."
    python tools/keep.py best FOLDER_OF_SCORES "COMMIT: opre evaluate ..."
    python tools/keep.py discovery FOLDER_OF_SCORES "COMMIT: opre ..." ...
    python tools/keep.py paper_preset FOLDER_OF_SCORES "COMMIT: opre ..." ...
    python tools/keep.py told FOLDER_OF_RUNS "COMMIT: python tools/tell.py ..."
    python tools/keep.py tuning FOLDER_OF_SWEEPS "COMMIT: opre sweep ..." ...
    python tools/keep.py shipped FOLDER_OF_SCORES "COMMIT: opre evaluate ..."
    python tools/keep.py transfer FOLDER_OF_SEEDS "COMMIT: opre transfer ..."

A table begins with comments, each a commit and a command that made it. The jobs
of `reproduce` record their own. The manual's page on results gives the columns.
A table of `reproduce` begins with the name of its tier, unless 0.1.0 began the
folder. It keeps its rows for any game or agent that the folder has not
finished, so each may be trained elsewhere.
A `transfer` table may have a longer name, such as `transfer_minigrid`.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
import json
import pathlib
import re
import statistics
import sys
from typing import Any

import pandas as pd

from opre.analysis import results
from opre.experiments.paper import design
from opre.experiments.paper import measurements
from opre.experiments.paper import plan
from opre.reports import comparisons
from opre.reports import sources
from opre.runs import folder as folder_lib

TABLES = pathlib.Path(__file__).parents[1] / "docs/results"
_COLUMNS = "game agent quantity steps mean low high runs each".split()  # noqa: SIM905

_Rows = Iterator[tuple[Any, ...]]


def _each(game: str, agent: str, name: str, values: Sequence[float]) -> _Rows:
  mean, each = statistics.fmean(values), " ".join(f"{x:.6g}" for x in values)
  yield game, agent, name, None, mean, None, None, len(values), each


def _curves(game: str, agent: str, folder: pathlib.Path, *keys: str) -> _Rows:
  """Yields the curve of the scores, and that of each metric in `keys`."""
  (comparison,) = comparisons.compare(sources.find([folder]).runs)
  (group,) = comparison.groups
  curves = {key: group.metric(key) for key in keys}
  for key, c in (curves | {"mean_return": group.scores("mean_return")}).items():
    if c:
      for point in zip(c.steps, c.mean, c.low, c.high, c.runs, strict=True):
        yield game, agent, key, *point, None


def _arm(root: pathlib.Path, game: str, experiment: str, agent: str) -> _Rows:
  folder = root / game / experiment / agent
  drawn = ["episode_most_collected"] * (experiment == "generalise")
  yield from _curves(game, agent, folder, *drawn)
  paths = sorted(folder.glob(f"*/{plan.SCORE}"))
  runs = [json.loads(path.read_bytes()) for path in paths]
  if experiment == "exploit":  # Each member is a run of its own.
    runs = [run for each in runs for run in each["by_player"].values()]
  hits = [run["statistics"]["confrontations"] for run in runs]
  yield from _each(game, agent, "confrontations", hits)


def _experiment(
  root: pathlib.Path, experiment: str, measured: list[measurements.Measurement]
) -> _Rows:
  for each in measured:
    if each.quantity == "mean_return":
      yield from _arm(root, *each[:3])
  if experiment == "tournament":
    between = results.read(root / "rws/tournament").summary.architectures
    for agent, payoffs in zip(between.names, between.payoffs, strict=True):
      for other, payoff in zip(between.names, payoffs, strict=True):
        yield from _each("rws", agent, f"payoff_against_{other}", [payoff])
  for each in measured:
    yield from _each(each.game, each.agent, each.quantity, each.values)


def _shipped(folder: pathlib.Path) -> _Rows:
  """Yields the scores that `opre evaluate --output` wrote into `folder`."""
  for path in sorted(folder.glob("*.json")):
    score = json.loads(path.read_bytes())
    who = score["game"], score["player"]
    parts = {f"return_against_{k}": v for k, v in score["by_resource"].items()}
    for name, part in ({"mean_return": score} | parts).items():
      yield *who, name, None, part["mean_return"], *part["return_ci95"], 1, None
    for rate in ("win_rate", "loss_rate"):
      yield from _each(*who, rate, [score[rate]])


def _discovery(folder: pathlib.Path) -> _Rows:
  """As `_shipped`, for scores of runs that are still where they were scored.

  The name of a folder inside `folder` says what was changed for its runs.
  """
  returns: dict[tuple[str, str, str], list[float]] = {}
  for path in sorted(folder.rglob("*.json")):
    score = json.loads(path.read_bytes())
    run = folder_lib.Folder(pathlib.Path(score["player"]).parents[1]).config()
    name = "_with_".join(["mean_return", *path.relative_to(folder).parts[:-1]])
    key = run.game, run.agent, name
    returns.setdefault(key, []).append(score["mean_return"])
  for who, values in returns.items():
    yield from _each(*who, values)


def _told(folder: pathlib.Path) -> _Rows:
  """Yields the return in the last sixth of the runs in each inner folder."""
  for arm in sorted(folder.iterdir()):
    returns = []
    for run in sources.find([arm]).runs:
      last = pd.DataFrame(run.metrics[0]).query("steps > 5 / 6 * steps.max()")
      total = (last.episode_return * last.episodes).sum()
      returns.append(total / last.episodes.sum())
    yield from _each("rws", "baseline", f"return_when_{arm.name}", returns)


def _tuning(folder: pathlib.Path) -> _Rows:
  """Yields the ranking of each sweep in `<tier>/<experiment>/<agent>`."""
  for path in sorted(folder.glob("*/*/*/sweep.json")):
    sweep = json.loads(path.read_bytes())
    who = *path.parts[-4:-1], sweep["base"]["num_steps"]
    for row in sweep["ranking"]:
      yield *who, row["rank"], row["mean_return"], json.dumps(row["settings"])


def _transfer(folder: pathlib.Path) -> _Rows:
  """Yields each level's score, and each learner's last tenth of training."""
  for run in sources.find([folder]).transfers:
    seed, split = run.header.run.seed, run.header.split
    for method, scores in run.scores.items():
      for level, each in scores.items():
        part = "unseen" if level in split.unseen else run.header.run.scored
        yield seed, method, part, level, each.score, each.finished
    for learner, lines in run.joint.items():
      last = pd.DataFrame(lines).query("steps > 0.9 * steps.max()")
      means = last[["episode_return", "episode_finished"]].mean()
      yield seed, learner, "train", None, *means


def _write(
  path: pathlib.Path,
  made_by: Iterable[str],
  rows: Iterable,
  columns: Sequence[str] = _COLUMNS,
) -> None:
  table = pd.DataFrame(rows, columns=columns).convert_dtypes()
  text = table.to_csv(index=False, float_format="%.6g")
  path.write_text("".join(f"# {line}\n" for line in made_by) + text)


def _is_of(command: str, arms: Collection[tuple[str, str]]) -> bool:
  """Whether a command trains or scores one of these games and agents."""
  return any(re.search(rf"={game}/\w+/{name}/", command) for game, name in arms)


def _other_arms(
  path: pathlib.Path, arms: Collection[tuple[str, str]]
) -> tuple[list[str], list[tuple[Any, ...]]]:
  """Returns a table's comments and rows on any other game or agent."""
  if not path.exists():
    return [], []
  comments = re.findall(r"^# (.*)", path.read_text(), re.M)
  table = pd.read_csv(path, comment="#", dtype={"each": str})
  rows = table.itertuples(index=False, name=None)
  return (
    [line for line in comments if not _is_of(line, arms)],
    [row for row in rows if row[:2] not in arms],
  )


def _commands(root: pathlib.Path, experiment: str) -> Iterator[str]:
  for receipt in sorted(root.glob(f"*/{experiment}/**/job.json")):
    job = json.loads(receipt.read_bytes())
    yield from (f"{job['commit']}: {line}" for line in job["commands"])


def keep_jobs(root: pathlib.Path, target: pathlib.Path = TABLES) -> None:
  """Writes a table for each experiment that a `laptop` folder has finished."""
  chosen = design.of_folder(root, "laptop")
  measured = measurements.collect(plan.Plan(root, chosen, seed=100))
  prefix = "" if chosen.is_released else f"{chosen.tier}_"
  for name in {each.experiment for each in measured}:
    own = [each for each in measured if each.experiment == name]
    path = target / f"{prefix}{name}.csv"
    made_by, rows = [*_commands(root, name)], [*_experiment(root, name, own)]
    if name not in design.ANALYSES:
      arms = {(each.game, each.agent) for each in own}
      comments, others = _other_arms(path, arms)
      made_by = [*comments, *(x for x in made_by if _is_of(x, arms))]
      rows = [*others, *rows]
    _write(path, made_by, rows)


def main(kind: str, folder: str, *made_by: str) -> None:
  root = pathlib.Path(folder)
  if kind == "reproduce":
    return keep_jobs(root)
  if kind.startswith("transfer"):
    columns = "seed", "method", "set", "level", "score", "finished"
    return _write(TABLES / f"{kind}.csv", made_by, _transfer(root), columns)
  if kind == "tuning":
    names = "tier experiment agent steps rank mean_return settings"
    return _write(TABLES / "tuning.csv", made_by, _tuning(root), names.split())
  keys = "episode_most_collected", "episode_confrontations", "explained_p"
  rows = {
    "long": _curves("rws", "opre", root, *keys),
    "discovery_long": _curves("rws", "opre_mix_pg", root),
    "shipped": _shipped(root),
    "best": _shipped(root),
    "discovery": _discovery(root),
    "paper_preset": _discovery(root),
    "told": _told(root),
  }
  _write(TABLES / f"{kind}.csv", made_by, rows[kind])


if __name__ == "__main__":
  main(*sys.argv[1:])
