"""Secrets for tests. They are made as the tests run, so that no file of the project has the shape of one."""

import random
import string
from base64 import b64encode
from textwrap import wrap


def noise(length, seed=0, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(f"{length} {seed}").choices(letters, k=length))


def key_lines(seed=0, size=1190):
    return wrap(b64encode(random.Random(seed).randbytes(size)).decode(), 64)


def key_block(lines, kind="RSA PRIVATE KEY"):
    return "\n".join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----", ""])


def shows_any(text, secrets):
    """Whether eight characters in a row of any of them are in the text."""
    return any(each[start : start + 8] in text for each in secrets for start in range(len(each) - 7))
