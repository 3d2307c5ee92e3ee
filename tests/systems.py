"""What the system under the tests cannot do."""

import os
import sys
import tempfile
from contextlib import suppress

import pytest

IS_WINDOWS = sys.platform == "win32"


def not_on_windows(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows has no {reason}.")


def _can_link():
    """Windows needs Developer Mode to make a symbolic link. Wine reports success, and makes none."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        os.symlink("target", link := os.path.join(folder, "link"))
        return os.path.islink(link)
    return False


CAN_LINK = _can_link()
