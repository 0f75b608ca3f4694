"""The commands, and the processes that they start. Start at main.py."""

import sys

if sys.platform == "win32":  # Before any module asks for fcntl.
    print(
        "askq: The commands need Linux or macOS. On Windows, run them in WSL or Docker."
        " The Python client, askq.api.Client, works here.",
        file=sys.stderr,
    )
    raise SystemExit(2)
