import pytest


@pytest.fixture(autouse=True)
def _provider(model, monkeypatch, timing):
    """Every agent here talks to the test server, and tries again without a wait."""
    for name, value in model.env.items():
        monkeypatch.setenv(name, value)
    timing(backoff_s=0.001)


@pytest.fixture(params=["chat", "responses"])
def api(request):
    return request.param
