"""Lets a command run by path: `python launchers/NAME.py`.

Python puts this folder first on `sys.path`, where its files would hide other
modules. Importing this module swaps it for the repository root.
"""

import pathlib
import sys

sys.path[0] = str(pathlib.Path(__file__).resolve().parent.parent)
