"""The RPC URL and private key. Both come from the environment, and reach no file or message."""

import os
import re
from contextlib import suppress

from replaylib.errors import InputError
from replaylib.extras import require_extra

with require_extra("anchor"):
    from eth_account import Account
    from eth_account.signers.local import LocalAccount

RPC_URL_VARIABLE = "REPLAYLIB_RPC_URL"
PRIVATE_KEY_VARIABLE = "REPLAYLIB_PRIVATE_KEY"
_KEY_SUFFIX_LENGTH = 60  # The key's suffix is the same with and without "0x" and leading zeros.


def read_secret(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise InputError(f"set {name} in the environment; it has no default")
    return value


def load_account() -> LocalAccount:
    key = read_secret(PRIVATE_KEY_VARIABLE)
    with suppress(Exception):  # The library's error may quote the key.
        return Account.from_key(key)
    raise InputError(f"{PRIVATE_KEY_VARIABLE} is not a private key of 64 hexadecimal digits")


def redact_secrets(message: str) -> str:
    """Redact the private key, and any part of the RPC URL that could be an API token."""
    secrets = re.findall(r"[\w.~%+-]{5,}", read_secret(RPC_URL_VARIABLE))
    key = os.environ.get(PRIVATE_KEY_VARIABLE, "").strip()
    if key:
        secrets.append(key[-_KEY_SUFFIX_LENGTH:])
    for text in sorted(secrets, key=len, reverse=True):
        message = re.sub(re.escape(text), "…", message, flags=re.IGNORECASE)
    return message
