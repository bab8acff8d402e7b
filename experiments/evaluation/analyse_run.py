"""The work of `opre analyse`: play, draw, save and print."""

from collections.abc import Sequence
import itertools
import pathlib
from typing import NamedTuple

import threadpoolctl

from opre.agents import players
from opre.analysis import option_profiles
from opre.core import game as game_lib
from opre.core import labels
from opre.core import policy
from opre.experiments.evaluation import option_probe
from opre.io import progress_bar
from opre.reports import animation
from opre.reports import exports
from opre.reports import option_figures
from opre.reports import style
from opre.runs import destinations
from opre.runs import files
from opre.runs import folder as folder_lib

_KIND = destinations.json_kind("analysis", "format_version", "profiles")


class Effort(NamedTuple):
  """The flags of the same names."""

  episodes: int
  traces: int
  seed: int


def run(
  game: game_lib.Game,
  named: str,
  opponents: str,
  effort: Effort,
  output: str | None,
) -> None:
  """Analyses each player that `named` names. Several get a subfolder each."""
  threadpoolctl.threadpool_limits(1)
  spec = game.spec
  analysed = players.load(named, spec)
  met = analysed if opponents == "self" else players.load(opponents, spec)
  groups = option_probe.grouped(met)
  forced = [option_probe.options(player, spec) for player in analysed]
  root = pathlib.Path(output or _default(named, spec)).expanduser()
  folders = [root / f"player_{index}" for index in range(len(analysed))]
  folders = folders if len(analysed) > 1 else [root]
  for folder in folders:
    destinations.check(folder / option_profiles.FILE, _KIND)
    exports.check(folder, ["options.svg", "options.pdf", "options.csv"])
  for player, options, folder in zip(analysed, forced, folders, strict=True):
    analysis, content = _analyse(game, player, options, groups, effort)
    exports.save(folder, content)
    files.write_json(
      folder / option_profiles.FILE, option_profiles.to_json(analysis)
    )
    print(_table(analysis))
    if not options:
      print(f"{player.name} has no options, so none was forced or traced.")
    print(f"Wrote {folder}\n")


def _default(named: str, spec: game_lib.GameSpec) -> pathlib.Path:
  path = pathlib.Path(named).expanduser()
  if path.is_dir() and folder_lib.Folder(path).exists():
    return path / "analysis"
  return pathlib.Path("runs", exports.slug(f"analysis-{spec.name}-{named}"))


def _analyse(
  game: game_lib.Game,
  player: policy.Player,
  forced: Sequence[policy.Player],
  groups: option_probe.Groups,
  effort: Effort,
) -> tuple[option_profiles.Analysis, dict[str, bytes]]:
  """Returns the results, and the content of their figures' files by name."""
  episodes, traces, seed = effort
  with progress_bar.show("Profiles", (len(forced) + 1) * len(groups)) as done:
    profiles = option_probe.profiles(
      game, player, forced, groups, episodes, seed, lambda: done(1)
    )
  recordings = [
    option_probe.record(game, player, name, group[seed % len(group)], seed)
    for name, group in list(groups.items())[: traces if forced else 0]
  ]
  analysis = option_profiles.Analysis(
    player=player.name,
    steps=player.info.get("steps"),
    game=game.spec.name,
    rules=dict(game.spec.rules),
    label=labels.make(game.spec, [player], itertools.chain(*groups.values())),
    seed=seed,
    groups={name: [o.name for o in group] for name, group in groups.items()},
    profiles=profiles,
    traces=[recording.trace for recording in recordings],
  )
  plates, *episode_figures = option_figures.draw(analysis)
  content = plates.files()
  for figure, (trace, picture) in zip(episode_figures, recordings, strict=True):
    content |= figure.files()
    if picture:
      content[f"{figure.name}.gif"] = animation.gif(trace, picture)
  return analysis, content


def _table(analysis: option_profiles.Analysis) -> str:
  measures = option_figures.shown(analysis)
  lines = [["policy", "against", *measures]]
  for profile in analysis.profiles:
    values = (profile.measures.get(name) for name in measures)
    cells = (style.number(value.mean) if value else "" for value in values)
    lines.append([profile.policy, profile.opponents, *cells])
  widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
  align = [str.ljust] * 2 + [str.rjust] * len(measures)
  body = (
    "  ".join(
      f(cell, n) for f, cell, n in zip(align, line, widths, strict=True)
    )
    for line in lines
  )
  heading = analysis.label.lines() if analysis.label else []
  title = "Means for each episode; options.csv has intervals."
  return "\n".join([*heading, title, *body])
