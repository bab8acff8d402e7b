"""The tutorial's notebook runs, and the manual's first page has its code."""

import pathlib
import tempfile

from absl.testing import absltest
import nbclient
import nbformat

from tests import manual


def _notebook():
  notebook = nbformat.read(manual.ROOT / "docs/tutorial.ipynb", as_version=4)
  return notebook, [c for c in notebook.cells if c.cell_type == "code"]


class TutorialTest(absltest.TestCase):
  def test_the_page_and_the_notebook_have_the_same_code(self):
    self.assertEqual(
      [block.strip() for block in manual.blocks("docs/index.md")],
      [cell.source for cell in _notebook()[1]],
    )

  def test_the_notebook_trains_and_shows_a_figure_and_tables(self):
    folder = self.enter_context(tempfile.TemporaryDirectory())
    notebook, cells = _notebook()
    nbclient.execute(notebook, cwd=folder, timeout=600)
    train, analyse, evaluate, tournament = (
      [output.get("data", output) for output in cell.outputs] for cell in cells
    )
    self.assertLen(train, 1)  # What the cell prints, and no noise of ours.
    self.assertNotEmpty(list(pathlib.Path(folder).glob("runs/a/members/*")))
    self.assertStartsWith(analyse[-1]["text/html"], "<img ")
    self.assertIn("holdout/rock_0", evaluate[-1]["text/html"])
    self.assertIn("MyPolicy", tournament[-1]["text/html"])


if __name__ == "__main__":
  absltest.main()
