"""Lets a command run by path: `python launchers/NAME.py`.

Python puts this folder first on `sys.path`, where its files would hide other
modules. Importing this module swaps it for the repository root, and makes
Ctrl-C quiet during the imports that follow.
"""

import pathlib
import sys

sys.path[0] = str(pathlib.Path(__file__).resolve().parent.parent)

from opre.launchers import interruptions  # noqa: E402

interruptions.exit_on_ctrl_c()
