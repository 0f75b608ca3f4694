import pytest

from askq.agent import Agent, ToolError, tool
from askq.agent.tools.masking import mask


@pytest.mark.parametrize(
    "text",
    [
        "cannot reach postgresql://app:§@db:5432/shop",
        "redis://:§@cache/0 refused",
        "401 for url: https://example.com/v1?q=a&api_key=§&page=2",
        "https://example.com/?key=§",
        "https://example.com/f?X-Amz-Signature=§",
        "host=db password=§ user=app",
        "Server=db;Pwd=§;Uid=app",
        "connect(password='§')",
        "{'Authorization': 'Bearer §', 'Accept': 'text'}",
        '{"client_secret": "§"}',
        "Authorization: Basic §\nHost: example.com",
        "X-Api-Key: §",
        "[(b'x-api-key', b'§')]",
        "Illegal header value b'Bearer §'",
    ],
)
@pytest.mark.parametrize("secret", ["hunter2hunter2", "p@ss/w0rd+x="])
def test_secret_is_known_by_its_place_and_the_rest_is_kept(text, secret):
    assert mask(text.replace("§", secret)) == text.replace("§", "[secret]")


@pytest.mark.parametrize(
    "text",
    [
        "no order with key=17 at http://shop:8080/find?mail=ann@example.com",
        "password: Field required; token: Input should be a valid string",
        "Unexpected token: '<' in the columns ['token', 'price']",
        "max_tokens=100000000 is too many for the bearer instrument",
        "no such file: /home/ann/keys/service.json in production",
    ],
)
def test_ordinary_text_is_left_alone(text, monkeypatch):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "/home/ann/keys/service.json")
    monkeypatch.setenv("PWD", "/home/ann")
    monkeypatch.setenv("KEYBOARD", "production")
    assert mask(text) == text


def test_values_of_secret_variables_are_masked_wherever_they_stand(monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "open sesame")
    monkeypatch.setenv("DATABASE_URL", "mysql://app:in%23the-url@db/shop")
    assert mask("open sesame, open%20sesame, in#the-url") == "[secret], [secret], [secret]"


def test_no_secret_survives_at_either_end_of_a_huge_text():
    masked = mask("pwd=hunter2 " * 1_000_000)
    assert masked.startswith("pwd=[secret] ") and "hunter2" not in masked


@pytest.mark.parametrize("kind", [ConnectionError, ToolError])
async def test_secret_in_an_exception_reaches_neither_the_model_nor_the_log(kind, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "from-the-environment")

    def find():
        raise kind("postgres://app:hunter2@db refused from-the-environment")

    state = await Agent(tools=[tool(find)]).arun("Call find {}")
    assert state.answer.endswith("postgres://app:[secret]@db refused [secret]")
    assert "hunter2" not in repr(state.steps)
