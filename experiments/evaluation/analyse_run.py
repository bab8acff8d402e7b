"""`opre.analyse`: what each of a player's options does."""

import dataclasses
import itertools
import operator
import os
import pathlib
from typing import Any

import threadpoolctl

from opre.agents import players
from opre.analysis import option_profiles
from opre.core import labels
from opre.core import narration
from opre.core import values
from opre.experiments.evaluation import arguments
from opre.experiments.evaluation import option_probe
from opre.io import columns
from opre.reports import animation
from opre.reports import exports
from opre.reports import option_figures
from opre.reports import style
from opre.runs import destinations
from opre.runs import files

_KIND = destinations.json_kind("analysis", "format_version", "profiles")


@dataclasses.dataclass(frozen=True)
class OptionStudy:
  """One player's options.

  Attributes:
    analysis: Every measure and trace: the content of `options.json`.
    figures: The options' profiles, then each trace, then each trace as a GIF.
    folder: Where they were saved, if anywhere.
  """

  analysis: option_profiles.Analysis = dataclasses.field(repr=False)
  figures: list[exports.Figure]
  folder: pathlib.Path | None

  def to_pandas(self) -> Any:
    """Returns a DataFrame with a row for each mean and its interval."""
    return self.analysis.table().to_pandas()

  def __str__(self) -> str:
    analysis, rows = self.analysis, []
    measures = option_figures.shown(analysis)
    for profile in analysis.profiles:
      found = map(profile.measures.get, measures)
      cells = (style.number(each.mean) if each else "" for each in found)
      rows.append([profile.policy, profile.opponents, *cells])
    lines = analysis.label.lines() if analysis.label else []
    lines.append("Means for each episode; options.csv has intervals.")
    lines.append(columns.text(["policy", "against", *measures], rows, left=2))
    if analysis.profiles[0].option is None:
      lines.append(
        f"{analysis.player} has no options, so none was forced or traced."
      )
    return "\n".join(lines + [f"Wrote {self.folder}\n"] * bool(self.folder))


def analyse(
  player: players.Players,
  opponents: players.Players | None = None,
  *,
  game: arguments.Game = "rws",
  episodes: int = 200,
  traces: int = 3,
  seed: int = 0,
  output: str | os.PathLike[str] | None = None,
  verbose: bool = False,
) -> list[OptionStudy]:
  """Forces each of a player's options in turn, and follows p(z) in an episode.

  These are figures 12 and 5 of the paper.

  Args:
    player: As for `opre.evaluate`. One without options is measured as it plays.
      For options of your own, give the class, which is built with `option=K`.
    opponents: Likewise, or `self`. By default `pure`, and `random` in a game
      that has no shipped sets.
    game: As for `opre.evaluate`.
    episodes: For each option against each group of opponents.
    traces: For so many groups, one episode is drawn as a figure and a GIF.
    seed: Fixes the episodes.
    output: A folder for the results. Several players get a subfolder each.
    verbose: Whether to show progress.

  Returns:
    A study of each player, such as each member of a run.
  """
  episodes = values.whole("episodes", episodes, 1, 1_000_000)
  traces, seed = values.whole("traces", traces, 0), operator.index(seed)
  game = arguments.game(game)
  spec = game.spec
  analysed = players.load(player, spec)
  met = arguments.opponents(opponents, "pure", analysed, spec)
  groups = option_probe.grouped(met)
  forced = [option_probe.options(each) for each in analysed]
  folders = [_folder(output, i, len(analysed)) for i in range(len(analysed))]

  def study(index: int) -> OptionStudy:
    player, options, folder = analysed[index], forced[index], folders[index]
    profiles = option_probe.profiles(
      game, player, options, groups, episodes, seed
    )
    attempts = [
      option_probe.record(game, player, name, group[seed % len(group)], seed)
      for name, group in list(groups.items())[: traces if options else 0]
    ]
    recordings = [each for each in attempts if each]
    analysis = option_profiles.Analysis(
      player=player.name,
      steps=player.info.get("steps"),
      game=spec.name,
      rules=dict(spec.rules),
      label=labels.make(spec, [player], itertools.chain(*groups.values())),
      seed=seed,
      groups={name: [o.name for o in group] for name, group in groups.items()},
      profiles=profiles,
      traces=[recording.trace for recording in recordings],
    )
    figures = option_figures.draw(analysis)
    for still, (trace, picture) in zip(figures[1:], recordings, strict=True):
      if picture:
        figures.append(animation.animate(still, trace, picture))
    if folder:
      exports.save(folder, dict(f for x in figures for f in x.files().items()))
      stored = option_profiles.to_json(analysis)
      files.write_json(folder / option_profiles.FILE, stored)
    return OptionStudy(analysis, figures, folder)

  with narration.on(verbose), threadpoolctl.threadpool_limits(1):
    return [study(index) for index in range(len(analysed))]


def _folder(
  output: str | os.PathLike[str] | None, index: int, count: int
) -> pathlib.Path | None:
  """Returns a player's folder, once it is known to hold nothing in the way."""
  if not output:
    return None
  folder = pathlib.Path(output, f"player_{index}" * (count > 1)).expanduser()
  destinations.check(folder / option_profiles.FILE, _KIND)
  exports.check(folder, ["options.svg", "options.pdf", "options.csv"])
  return folder
