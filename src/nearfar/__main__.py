"""`python -m nearfar`."""

import sys

from nearfar.cli import program

sys.exit(program())
