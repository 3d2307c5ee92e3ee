"""Keeping known secret values out of replies, logs and errors."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from nearfar.text.printable import encodable

MARK = "[REDACTED]"
MIN_VARIABLE_CHARS = 12
"""Shorter values of variables are too likely to be ordinary words."""
MIN_KEY_CHARS = 4

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|_PASS)S?[0-9]*(_|$)", re.IGNORECASE)
_LOCATION_NAME = re.compile(r"_(PATH|FILE|DIR)$", re.IGNORECASE)


class Redactor:
    def __init__(self, configured: Iterable[str], environment: Mapping[str, str]) -> None:
        secrets = {value for value in configured if len(value) >= MIN_KEY_CHARS}
        for name in environment:
            if _SECRET_NAME.search(name) and not _LOCATION_NAME.search(name):
                # Replies number and cut lines, so a value of several lines is never seen whole.
                lines = map(str.strip, environment[name].splitlines())
                secrets.update(line for line in lines if len(line) >= MIN_VARIABLE_CHARS)
        if secrets:
            from urllib.parse import quote

            in_urls = {quote(secret, safe="", errors="surrogateescape") for secret in secrets}
            secrets |= in_urls | {json.dumps(secret, ensure_ascii=False)[1:-1] for secret in secrets}
        self._secrets = sorted(secrets, key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MARK)
        return text

    def data(self, value: Any) -> Any:
        """A copy of plain JSON values, redacted throughout and fit to encode."""
        if isinstance(value, str):
            return encodable(self.text(value))
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return value
