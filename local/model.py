"""`--model local`: a GGUF file behind llama.cpp's server, on loopback."""

import fcntl
import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..core.errors import Refusal
from ..core.words import mention

SLOTS = 1
"""Runs at once. On a few cores a second one adds no speed, and halves the context of both."""
CONTEXT_TOKENS = 8192
REPLY_TOKENS = 1024
"""Applies where a request sets no limit: a small model that loops would go on for minutes."""
REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_OWN_FILE = mention("model", "local:FILE.gguf")


class LocalModelError(Refusal):
    """The local model cannot be had. The message says why, and what to do."""


class DownloadRefused(LocalModelError):
    """The hub could not be reached, or would not hand the model over."""


def is_local(model: str) -> bool:
    return model == "local" or model.startswith("local:")


def model_file(model: str) -> Path:
    """The GGUF file that `model` names. The demo model is downloaded and converted on first use."""
    if not all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub"))):
        raise LocalModelError(
            f"{mention('model', 'local')} needs an extra. In askq's folder: pip install '.[local]'"
        )
    try:
        return _demo_file() if model == "local" else _own_file(model.removeprefix("local:"))
    except OSError as error:
        raise LocalModelError(f"{mention('model', model)}: {error}") from None


def _own_file(name: str) -> Path:
    path = Path(name).expanduser()
    if not path.is_file():
        raise LocalModelError(f"There is no model file {name!r}. Use {_OWN_FILE}.")
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise LocalModelError(f"{name} is not a GGUF file, the only kind that llama.cpp reads.")
    return path.resolve()


def _demo_file() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "askq"
    path = cache / "SmolLM2-1.7B-Instruct-Q4_0.gguf"
    if path.exists():
        return path
    cache.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            from .smollm import convert

            partial = path.with_suffix(".partial")
            convert(_download(), partial)
            partial.replace(path)
    return path


def _download() -> Path:
    import httpx2
    from huggingface_hub import hf_hub_download  # pyright: ignore[reportUnknownVariableType]
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    print(f"Fetching {REPOSITORY} (3.4 GB) and converting it. This happens once.", file=sys.stderr)
    try:
        names = ("config.json", "tokenizer.json", "model.safetensors")
        paths = [hf_hub_download(REPOSITORY, name) for name in names]
    except (HfHubHTTPError, LocalEntryNotFoundError, httpx2.HTTPError) as error:
        raise DownloadRefused(
            f"Could not download {REPOSITORY} from Hugging Face: {error}\n"
            f"Try again, or serve a file of your own with {_OWN_FILE}."
        ) from None
    return Path(paths[0]).parent


def serve(model: str, port: int, key: str) -> None:
    """Serve until the process is ended. The port opens early: /health says when it is ready."""
    path = model_file(model)
    # Threads that spin while they wait are many times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    import xllamacpp  # pyright: ignore[reportMissingTypeStubs]

    llama: Any = xllamacpp
    params = llama.CommonParams()
    params.model.path, params.model_alias = str(path), {path.stem}
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], port, [key]
    params.n_parallel, params.n_ctx, params.n_predict = SLOTS, CONTEXT_TOKENS, REPLY_TOKENS
    params.cache_ram_mib = 512  # Saved prompts, which by default may grow to 8 GB.
    params.sampling.temp = 0
    params.ui, params.verbosity = False, 1  # Errors only.
    if model == "local":  # Its own template silently drops the tools.
        params.chat_template = Path(__file__).with_name("smollm.jinja").read_text("utf-8")
    try:
        _server = llama.Server(params)  # It serves for as long as it is referred to.
    except RuntimeError as error:
        raise LocalModelError(f"llama.cpp could not serve {path}: {error}") from None
    while True:
        signal.pause()
