import os

import pytest


def need(present, what):
    """Skip a test whose prerequisite is missing. In CI, where it must be there, fail."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
