"""Takes secrets out of an error's text, before it is sent to a provider or stored."""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus, unquote

MASK = "[secret]"
MIN_SECRET_CHARS = 8
"""A shorter value is a setting such as "1" or "debug", which is also ordinary text."""
MAX_CHARS = 40_000
"""More than anyone is shown. The rest is blanked unread, since a megabyte takes half a second."""

_VARIABLE = re.compile(
    r"(?i)(KEY|TOKEN|SECRETS?|PASS(WORD|WD|PHRASE)?|_PWD|_PAT|CREDENTIALS?|AUTH|WEBHOOK)(_|\d*$)"
)
_PATH = re.compile(r"~?(/[\w.@-]+){2,}/?")
_NAME = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret|token|signature|authorization|cookie"
    r"|(?:api|access|account|private|secret|subscription)[_-]?key)"
)
# The first group is kept. Each search ahead is bounded, so that time grows only with the text.
_URL_PASSWORD = r"(://[^\s:/]{0,100}:)(?!\d+[/?])([^\s'\"]{1,200})(?=@)"
_PLACES = (
    _URL_PASSWORD,
    r"(://)[\w-]{20,200}(?=@)",
    r"([?&](?:key|sig|auth|appid)=)[^\s&'\"]+",
    rf"({_NAME}(?:['\"]?\s?:|\s?=)\s?b?(['\"])(?:Bearer |Basic )?)(?:(?!\2).){{3,}}",
    r"((?:authorization|api-key)', b?'(?:Bearer |Basic )?)[^']+",
    rf"({_NAME}=)(?!b?['\"])(?:\{{[^}}\n]{{0,200}}\}}|[^\s&;'\"]+)",
    rf"((?:authorization|cookie|api-key|-{_NAME}): (?:Bearer |Basic )?)(?!b?['\"])[^\r\n'\"]+",
    r"(\bBearer )(?![a-z]{1,15}\b(?![^\s.,]))[^\s'\"]{8,}",
    r"(/bot)\d+:[\w-]{20,}",
    r"(hooks\.slack\.com/services/)[\w/]+",
    r"\b()(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|xox[abp]-)[\w-]{20,}",
)


def mask(text: str, known: Iterable[str] = ()) -> str:
    """Masks `known` values, the environment's secrets, and what stands where a secret would."""
    text, unread = text[:MAX_CHARS], len(text) - MAX_CHARS
    secrets = {each for each in (*known, *_in_environment()) if len(each) >= MIN_SECRET_CHARS}
    spellings = {spelling for each in secrets for spelling in _spellings(each)}
    for secret in sorted(spellings, key=len, reverse=True):
        text = text.replace(secret, MASK)
    for place in _PLACES:
        text = re.sub(place, rf"\1{MASK}", text, flags=re.IGNORECASE)
    return text + "*" * unread


def _in_environment() -> Iterator[str]:
    for name, value in os.environ.copy().items():
        if _VARIABLE.search(name) and not _PATH.fullmatch(value):
            yield value.strip()
        if url := re.search(_URL_PASSWORD, value):
            yield unquote(url[2])


def _spellings(secret: str) -> set[str]:
    raw = os.fsencode(secret)
    return {secret, repr(secret)[1:-1], quote(raw, safe=""), quote_plus(raw)}
