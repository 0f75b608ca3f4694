import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gguf
import httpx2
import huggingface_hub
import numpy as np
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError

from askq.local import model as local_model
from askq.local import smollm
from askq.local.model import DownloadRefused, LocalModelError, is_local, model_file
from tests.stack import free_port

KEY = "a-key-for-the-tests"
SERVE = "import sys, askq.local.model as m; m.serve(sys.argv[1], int(sys.argv[2]), sys.argv[3])"
ROWS = np.arange(32, dtype=np.float32)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the hub, with a model of one tensor. Gives the names asked for."""
    config = {
        "num_hidden_layers": 1,
        "max_position_embeddings": 64,
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_attention_heads": 4,
        "rms_norm_eps": 1e-5,
        "rope_theta": 130000,
        "bos_token_id": 0,
        "eos_token_id": 0,
    }
    tokenizer = {"model": {"vocab": {"a": 0, "b": 1}, "merges": ["a b"]}, "added_tokens": []}
    data = (np.repeat(ROWS, 32).view(np.uint32) >> 16).astype(np.uint16).tobytes()
    tensor = {"dtype": "BF16", "shape": [32, 32], "data_offsets": [0, len(data)]}
    header = json.dumps({"model.layers.0.self_attn.q_proj.weight": tensor}).encode().ljust(256)
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    (tmp_path / "model.safetensors").write_bytes((256).to_bytes(8, "little") + header + data)
    asked = []
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda _, name: asked.append(name) or tmp_path / name
    )
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return asked


def test_only_local_and_local_with_a_file_are_local():
    names = ["local", "local:a.gguf", "localai", "gpt-5.4-mini", ""]
    assert [name for name in names if is_local(name)] == ["local", "local:a.gguf"]


def test_importing_loads_no_heavy_library():
    code = "import sys, askq.local.model; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "gguf", "xllamacpp", "huggingface_hub"}.intersection(loaded)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(local_model, "find_spec", lambda _: None)
    with pytest.raises(LocalModelError, match=r"\[local\]"):
        model_file("local")


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent.gguf", "no model file"), ("", "no model file"), (__file__, "not a GGUF")],
)
def test_a_file_that_is_no_model_is_refused(name, message):
    with pytest.raises(LocalModelError, match=message):
        model_file(f"local:{name}")


def test_a_damaged_model_ends_the_server_with_a_reason(tmp_path):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF")
    command = [sys.executable, "-c", SERVE, f"local:{tmp_path}/cut.gguf", str(free_port()), KEY]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "LocalModelError: llama.cpp could not serve" in ended.stderr


def test_commands_that_start_together_convert_once(hub, tmp_path):
    together = threading.Barrier(4)

    def start(_):
        together.wait()
        return model_file("local")

    with ThreadPoolExecutor(4) as pool:
        (path,) = set(pool.map(start, range(4)))
    assert path.parent == tmp_path / "cache" / "askq"
    assert hub.count("model.safetensors") == 1


def test_rotated_rows_are_stored_in_the_order_of_llama_cpp(hub):
    (tensor,) = gguf.GGUFReader(model_file("local")).tensors
    rows = gguf.dequantize(tensor.data, tensor.tensor_type)[:, 0]
    assert tensor.name == "blk.0.attn_q.weight"
    assert rows[:10].tolist() == [0, 4, 1, 5, 2, 6, 3, 7, 8, 12]


def test_a_conversion_that_is_cut_short_is_never_taken_for_the_model(hub, monkeypatch):
    def fill_the_disk(_, target):
        target.write_bytes(b"GGUF")
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(smollm, "convert", fill_the_disk)
        with pytest.raises(LocalModelError, match="No space"):
            model_file("local")
    assert gguf.GGUFReader(model_file("local")).tensors


def test_a_hub_that_cannot_be_reached_is_a_refused_download(hub, monkeypatch):
    def refuse(*_):
        raise LocalEntryNotFoundError("no connection")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(DownloadRefused, match="no connection"):
        model_file("local")


@pytest.fixture(scope="module")
def served():
    try:
        model_file("local")
    except DownloadRefused as error:
        pytest.skip(str(error))
    port = free_port()
    with subprocess.Popen([sys.executable, "-c", SERVE, "local", str(port), KEY]) as server:
        try:
            while not is_healthy(port):
                assert server.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_healthy(port):
    try:
        return httpx2.get(f"http://127.0.0.1:{port}/health").is_success
    except httpx2.TransportError:
        return False


@pytest.mark.model
@pytest.mark.timeout(1800)
def test_the_server_needs_its_key(served):
    body = {"messages": [{"role": "user", "content": "Hello"}]}
    assert httpx2.post(f"{served}/chat/completions", json=body).status_code == 401
