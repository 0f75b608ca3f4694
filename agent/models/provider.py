"""A model server: where it is, how to be let in, and what it has shown of itself."""

import asyncio
import hashlib
import re
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING
from urllib.parse import quote

from ...core.words import PAGE, mention, only
from .azure_sign_in import HOW_TO_SIGN_IN
from .dialect import Api, Dialect
from .failures import Failure
from .prompt_cache import PromptCache

if TYPE_CHECKING:
    from .session import Session

OPENAI_URL = "https://api.openai.com/v1"
AZURE_V1 = "v1"
"""Azure's API that has no dated versions, and no deployment in its paths."""
AZURE_TOKEN = "AZURE_OPENAI_AD_TOKEN"
ANTHROPIC_VERSION = "2026-10-21"

_URL = re.compile(r"https?://([^/\s\[\]]+|\[[\da-f:]+\](:\d+)?)(/\S*)?")
_OF_OPENAI = re.compile(r"\.(openai|azure)\.com(/|$)")
_REGIONAL_OPENAI = re.compile(r"https://\w+\.api\.openai\.com(?=[:/]|$)")
_SECRET_HEADER = re.compile("key|auth|token|secret")
_ADDRESSES = {
    "openai": re.compile(r"https://(\w+\.)?api\.openai\.com(?=[:/]|$)"),
    "azure": re.compile(r"https://[^/]+\.azure\.com(?=[:/]|$)"),
    "gemini": re.compile(r"https://generativelanguage\.googleapis\.com(?=[:/]|$)"),
    "groq": re.compile(r"https://api\.groq\.com(?=[:/]|$)"),
    "openrouter": re.compile(r"https://(api\.)?openrouter\.ai(?=[:/]|$)"),
    "together": re.compile(r"https://api\.together\.(xyz|ai)(?=[:/]|$)"),
    "ollama": re.compile(r"https?://[^/]+:11434(?=/|$)"),
}
"""Anthropic's is not here: without the prefix, it is called as any compatible server is."""
_SELLERS = {
    "anthropic": "anthropic",
    "gemini": "google",
    "groq": "groq",
    "openrouter": "openrouter",
}
"""The prefixes that need a key, and whose own prices hold behind a proxy too."""

Headers = tuple[tuple[str, str], ...]
"""With names in lower case."""


@dataclass(unsafe_hash=True)
class Provider:
    """Equal settings give the same object, so all of a process's models share what it learns."""

    base_url: str = field(repr=False)
    key: str = field(repr=False)
    azure_version: str = ""
    """Empty for any server but Azure."""
    key_name: str = "OPENAI_API_KEY"
    is_ambiguous: bool = False
    """Both Azure and OpenAI are set, and a guess might send the questions to the wrong company."""
    account_headers: Headers = field(default=(), repr=False)
    custom_headers: Headers = field(default=(), repr=False)
    other_keys: tuple[str, ...] = field(default=(), repr=False)
    """They are removed from errors and logs even where they are not sent."""
    prefix: str = ""
    """What a model's name calls it. Empty for the default provider, however that is called."""
    url_variable: str = "OPENAI_BASE_URL"
    signs_in: bool = False
    """To Azure, in place of a key: see azure_sign_in.py."""

    def __post_init__(self) -> None:
        # Two accounts at one address have their own limits and their own credit.
        account = "" if self.prefix in ("openai", "azure") else self.prefix
        self.name = hashlib.sha256((account + self.base_url).encode()).hexdigest()[:8]
        """A digest, which may be stored and shown as the address may not."""
        self.has_batch_api = False
        """Whether it has shown that it has."""
        self.tells_context: bool | None = None
        """As Ollama does. None until it has been asked."""
        self.dialects: dict[str, Dialect] = {}
        """Learned from refusals, for a model and its parameters."""
        self.tokens_per_byte = 0.25
        """Learned from replies, to estimate a request before it is sent."""
        self.counted_output = 0.0
        """What a reply usually counts toward the rate, where input and output have a limit each."""
        self.prompt_cache = PromptCache() if self.kind == "anthropic" else None
        """Others' caches need no asking."""
        self._sessions: dict[asyncio.AbstractEventLoop, Session] = {}
        self._users: dict[asyncio.AbstractEventLoop, int] = {}

    @cached_property
    def kind(self) -> str:
        """Whose API it is, by its prefix or else its address. Empty for any other server."""
        if self.azure_version:
            return "azure"
        if self.prefix == "anthropic" or self.prefix in _ADDRESSES:
            return self.prefix
        return next((kind for kind, url in _ADDRESSES.items() if url.match(self.base_url)), "")

    @property
    def title(self) -> str:
        """For a message. Unlike the address, it may be told to anyone."""
        return self.prefix or self.kind or "the default provider"

    @property
    def url_name(self) -> str:
        """For a message."""
        variable = "AZURE_OPENAI_ENDPOINT" if self.azure_version else self.url_variable
        return only(PAGE, "the worker's address for the provider", variable)

    def url(self, path: str, model: str) -> str:
        if self.azure_version not in ("", AZURE_V1) and path == "/chat/completions":
            return f"{self.base_url}/deployments/{quote(model, safe='')}{path}"
        return self.base_url + path

    @property
    def headers(self) -> dict[str, str]:
        """For this server alone. A custom header outranks the key, except on Azure."""
        given = dict(self.account_headers + self.custom_headers)
        bearer = {"authorization": f"Bearer {self.key}"} if self.key else {}
        if self.kind == "anthropic":
            key = bearer if self.key_name == "ANTHROPIC_AUTH_TOKEN" else {"x-api-key": self.key}
            return {"anthropic-version": ANTHROPIC_VERSION} | key | given
        if not self.azure_version:
            return bearer | given
        has_token = self.signs_in or self.key_name == AZURE_TOKEN
        return given | (bearer if has_token else {"api-key": self.key})

    def signature(self, text: str) -> str:
        """Differs with the key and the account. It may be stored, as they may not."""
        return hashlib.sha256(f"{text} {self.headers}".encode()).hexdigest()[:8]

    @cached_property
    def problem(self) -> Failure | None:
        """What is wrong with the settings, if no call could succeed."""
        if self.is_ambiguous:
            message = (
                "OPENAI_API_KEY is set beside AZURE_OPENAI_ENDPOINT."
                " Choose with OPENAI_API_TYPE=azure or OPENAI_API_TYPE=openai."
            )
            return Failure("pause", "auth", message)
        if not self.base_url and self.prefix:
            message = (
                f"There is no provider named {self.prefix}. Set {self.url_name}, or begin the"
                " model's name with its provider, as in ollama:mistral:7b."
            )
            return Failure("pause", "unreachable", message)
        if not _URL.fullmatch(self.base_url):
            like = (
                "https://NAME.openai.azure.com"
                if self.azure_version
                else "http://localhost:8000/v1"
            )
            return Failure(
                "pause", "unreachable", f"{self.url_name} must be an address such as {like}."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            return Failure("pause", "auth", f"{self.key_name} holds a character that no key has.")
        if not all((name + value).isascii() for name, value in self.headers.items()):
            variable = f"{(self.prefix or 'openai').upper()}_CUSTOM_HEADERS"
            message = f"A header can hold only ASCII. Check the key and {variable}."
            return Failure("pause", "unreachable", message)
        if self.signs_in and not (find_spec("azure") and find_spec("azure.identity")):
            message = "Azure's sign-in needs an extra. In askq's folder: pip install '.[azure]'"
            return Failure("pause", "auth", message)
        if self.azure_version and not (self.key or self.signs_in):
            message = f"Azure needs a key. Set AZURE_OPENAI_API_KEY, or {HOW_TO_SIGN_IN}."
            return Failure("pause", "auth", message)
        if self.prefix in (*_SELLERS, "openai") and not self.key:
            message = f"There is no key for {self.prefix}. Set {self.key_name}."
            return Failure("pause", "auth", message)
        if self.kind == "anthropic" and not find_spec("anthropic"):
            message = "Anthropic's API needs an extra. In askq's folder: pip install '.[anthropic]'"
            return Failure("pause", "auth", message)
        if self.base_url == OPENAI_URL and not self.key:
            message = (
                "No model provider is set. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server"
                f" of your own, or try the demo model with {mention('model', 'local')}."
            )
            return Failure("pause", "auth", message)
        return None

    @cached_property
    def secrets(self) -> list[str]:
        found = [self.key, *self.other_keys]
        for name, value in self.custom_headers:
            if _SECRET_HEADER.search(name):
                found += value.split()[-1:]
        # A shorter key is a placeholder such as "x" or "ollama", which is also an ordinary word.
        return [secret for secret in dict.fromkeys(found) if len(secret) >= 8]

    @cached_property
    def header_values(self) -> list[str]:
        """Any may be a key, so no error quotes one. An answer may: some are only an app's title."""
        return [value for _, value in self.custom_headers if len(value) >= 8]

    def first_dialect(self, api: Api | None) -> Dialect:
        if self.kind == "anthropic":  # Its signed thinking is bound to the tools that were offered.
            return Dialect("messages", "max_tokens", calls_as_text=True)
        # OpenAI's reasoning models refuse `max_tokens`; Ollama and DeepSeek ignore the newer name.
        is_openai = bool(self.azure_version or _OF_OPENAI.search(self.base_url))
        output_field = "max_completion_tokens" if is_openai else "max_tokens"
        # Older versions of Azure's API refuse a parameter that they do not know.
        takes_cache_key = is_openai and self.azure_version in ("", AZURE_V1)
        return Dialect(api or "chat", output_field, cache_key=takes_cache_key)

    @cached_property
    def seller(self) -> str | None:
        """Its name in the price list. None for a proxy, or a server of the user's own."""
        from genai_prices.data_snapshot import get_snapshot

        if self.azure_version or _REGIONAL_OPENAI.match(self.base_url):
            return "azure" if self.azure_version else "openai"
        with suppress(LookupError):
            return get_snapshot().find_provider(None, None, self.base_url).id
        return "together" if self.kind == "together" else _SELLERS.get(self.prefix)

    @cached_property
    def market(self) -> str:
        """All that prices depend on. Unlike the address, it may be told to anyone."""
        return (self.seller or "") + " regional" * bool(_REGIONAL_OPENAI.match(self.base_url))

    @asynccontextmanager
    async def connected(self) -> AsyncGenerator[None]:
        """Runs on one event loop share connections, which close when the last of them leaves."""
        # The SDK takes half a second to import: only here, and before a worker takes its lease.
        from .session import Session

        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            self._sessions[loop], self._users[loop] = Session(self), 0
        self._users[loop] += 1
        try:
            yield
        finally:
            self._users[loop] -= 1
            if not self._users[loop]:
                del self._users[loop]
                await self._sessions.pop(loop).close()

    @property
    def session(self) -> "Session":
        """Inside `connected()`. Raises Failure if no call could succeed."""
        session = self._sessions[asyncio.get_running_loop()]
        if problem := session.problem:
            raise Failure(problem.action, problem.reason, problem.message)
        return session


known: dict[Provider, Provider] = {}
"""All that `find_provider` has found."""


def redact(text: str) -> str:
    """Takes out the keys of every provider that this process knows."""
    for provider in [*known]:
        for secret in provider.secrets:
            text = text.replace(secret, "[key]")
    return text
