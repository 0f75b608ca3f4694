import os
import shutil

import pytest


def need(present, what):
    """Skip a test whose prerequisite is missing. In CI, where it must be there, fail."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def chromium():
    """Its build with no window is the same engine, for less CPU."""
    need(path := shutil.which("chromium-headless-shell") or shutil.which("chromium"), "Chromium")
    return path
