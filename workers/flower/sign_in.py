"""Who may see Flower, and what the others are told."""

import os
import re

USER = "askq"
_WITH_TOKEN = f"""Sign in to Flower with

User:     {USER}
Password: askq's token

That is the value of --token or ASKQ_TOKEN. If none was given, it is what follows #token= in the
link that `askq up` or `askq serve` printed. Reload this page to be asked again.
"""
_WITH_OWN = """Sign in to Flower with a user and password from FLOWER_BASIC_AUTH.

Whoever started Flower set that variable, so askq's token does not open it.
Reload this page to be asked again.
"""


def own_logins() -> list[str]:
    """The operator's, which take the place of the token."""
    logins = [*filter(None, os.environ.get("FLOWER_BASIC_AUTH", "").split(","))]
    if not all(re.fullmatch(r"[ -~]*:[ -~]*", login) for login in logins):
        raise ValueError("FLOWER_BASIC_AUTH must be USER:PASSWORD in ASCII, with commas between.")
    return logins


def how_to_sign_in() -> str:
    return _WITH_OWN if own_logins() else _WITH_TOKEN
