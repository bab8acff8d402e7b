"""Trains a suite's players by their recipes, in a folder that resumes.

In that folder, `runs/<name>` is the run behind each player, and `players` is
laid out as the package is.
"""

from collections.abc import Sequence
import dataclasses
import io
import pathlib
import tempfile
import zipfile

import numpy as np

from opre import environments
from opre.core import config
from opre.core import errors
from opre.core import narration
from opre.core import settings
from opre.experiments import checkout
from opre.experiments import scored_runs
from opre.experiments.suite import recipes as recipes_lib
from opre.experiments.training import run_inputs
from opre.experiments.training import run_settings
from opre.experiments.training import trainer
from opre.runs import files
from opre.runs import folder as folder_lib
from opre.runs import reuse
from opre.runs import snapshots

_Any = recipes_lib.Recipe | recipes_lib.Kept


@dataclasses.dataclass(frozen=True)
class Workshop:
  """Where one version of a game's suite is made.

  Attributes:
    game: The game's name.
    version: Of the suite.
    recipes: Each comes after those that it needs.
    path: The folder.
  """

  game: str
  version: int
  recipes: Sequence[_Any]
  path: pathlib.Path

  @property
  def players(self) -> pathlib.Path:
    return self.path.resolve() / "players"

  def needs(self, names: str) -> list[_Any]:
    """Returns the recipes of a list of players or sets, after all they need."""
    wanted = set()
    for name in names.split(","):
      if not (found := self._of(name)):
        known = [recipe.name for recipe in self.recipes]
        raise errors.unknown(f"recipe of {self.game}", name, known)
      wanted |= {recipe.name for recipe in found}
    for recipe in reversed(self.recipes):
      if recipe.name in wanted:
        wanted |= {e.name for name in recipe.sources() for e in self._of(name)}
    return [recipe for recipe in self.recipes if recipe.name in wanted]

  def located(self, names: str) -> str:
    """Returns a list of players, with those that are made here as paths."""
    found = []
    for name in names.split(","):
      found += [str(self._file(each)) for each in self._of(name)] or [name]
    return ",".join(found)

  def make(self, recipe: _Any) -> None:
    """Exports a player, after training it if its run has not finished."""
    if isinstance(recipe, recipes_lib.Kept):
      made = _from_history(recipe)
    else:
      made = self._train(recipe)
    origin = made.header.origin | {
      "population": recipe.name.rpartition("/")[0],
      "version": self.version,
      "command": f"python tools/suite.py {self.game} --only={recipe.name}",
      "recipe": settings.to_json(recipe),
    }
    header = dataclasses.replace(made.header, origin=origin)
    _save_small(self._file(recipe), snapshots.Snapshot(header, made.weights))

  def _train(self, recipe: recipes_lib.Recipe) -> snapshots.Snapshot:
    run = self._run(recipe)
    folder = folder_lib.Folder(self.path / "runs" / recipe.name)
    folder.check(run)
    if script := recipe.script:
      inputs = {"script": settings.to_json(script)}
      if not run_inputs.steps_trained(folder):
        reuse.record(folder.path, inputs)
      run_inputs.check(folder, inputs)
    if not scored_runs.final_snapshots(run, folder):
      narration.say(f"\n{recipe.name}")
      trainer.train(run, folder, wrap=script.wrap if script else None)
    spec = environments.make(self.game).spec
    return snapshots.load(scored_runs.train(run, spec, folder)[0])

  def _of(self, name: str) -> list[_Any]:
    return [r for r in self.recipes if f"{r.name}/".startswith(f"{name}/")]

  def _file(self, recipe: _Any) -> pathlib.Path:
    return self.players / f"{recipe.name}.npz"

  def _run(self, recipe: recipes_lib.Recipe) -> config.Run:
    asked = {**recipe.settings, "game": self.game, "launch": "inline"}
    for key in asked.keys() & {"init", "opponents"}:
      asked[key] = self.located(asked[key])
    return run_settings.load(run_settings.asked(None, asked))


def _from_history(kept: recipes_lib.Kept) -> snapshots.Snapshot:
  with tempfile.TemporaryDirectory() as folder:
    checkout.extract(kept.commit, kept.path, pathlib.Path(folder))
    (path,) = pathlib.Path(folder).rglob("*.npz")
    return snapshots.load(path)


def _save_small(path: pathlib.Path, snapshot: snapshots.Snapshot) -> None:
  """Rounds the weights as bfloat16 does, so that the file deflates to half."""
  weights = {
    name: ((array.view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)
    for name, array in snapshot.weights.items()
  }
  snapshots.save(path, snapshots.Snapshot(snapshot.header, weights))
  small = io.BytesIO()
  with zipfile.ZipFile(path) as stored, zipfile.ZipFile(small, "w") as deflated:
    for entry in stored.infolist():
      deflated.writestr(entry, stored.read(entry), zipfile.ZIP_DEFLATED, 9)
  files.write(path, small.getvalue())
