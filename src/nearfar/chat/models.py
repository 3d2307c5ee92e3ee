"""Choosing the model, and saying what to do when its provider fails."""

import os
import re
from typing import NamedTuple

import httpx2
from pydantic_ai import exceptions
from pydantic_ai.models import Model

from nearfar.errors import ConfigError
from nearfar.text.printable import one_line

OPENAI_URL = "https://api.openai.com/v1"
OLLAMA_URL = "http://localhost:11434/v1"
MAX_DETAIL_CHARS = 500

_HOW_TO_CHOOSE = (
    "Set OPENAI_MODEL (with OPENAI_API_KEY, and OPENAI_BASE_URL for another OpenAI-compatible server), "
    "or pass --model NAME, --model anthropic:NAME or --model ollama:NAME."
)
_CONTEXT_FULL = re.compile(r"context[ _](size|length|window)|prompt is too long|too many tokens", re.IGNORECASE)


class Endpoint(NamedTuple):
    model: Model
    prefix: str
    """The prefix of the environment variables that configure the model: OPENAI, ANTHROPIC or OLLAMA."""

    def explain(self, error: Exception) -> str:
        """Return a message that says why a request failed and what to try."""
        address = re.sub(r"//[^/]*@", "//", self.model.base_url or "")
        if isinstance(error, exceptions.ModelConnectionError):
            return f"The connection to {address} failed: {_detail(error)} Check the server and {self.prefix}_BASE_URL."
        if isinstance(error, exceptions.ModelAuthenticationError):
            advice = f"Check {self.prefix}_API_KEY."
        elif isinstance(error, exceptions.ModelNotFoundError):
            advice = f"Check the model's name, {self.model.model_name}, and the path in {self.prefix}_BASE_URL."
        elif isinstance(error, exceptions.ModelRequestRejectedError):
            advice = "Check that the model can call tools."
        else:
            advice = "Try again."
        status = f" with HTTP {error.status_code}" if isinstance(error, exceptions.ModelHTTPError) else ""
        return f"The request to {address} failed{status}: {_detail(error)} {advice}"


def is_context_full(error: Exception) -> bool:
    """Check whether an error means a full context. pydantic-ai does not know every local server's wording."""
    return isinstance(error, exceptions.ModelContextWindowExceededError) or (
        isinstance(error, exceptions.ModelRequestRejectedError) and _CONTEXT_FULL.search(str(error)) is not None
    )


def may_be_about_images(error: Exception) -> bool:
    """Check whether images may have caused an error: a rejection, or a 500 as from llama.cpp that names them."""
    return isinstance(error, exceptions.ModelRequestRejectedError) or (
        isinstance(error, exceptions.ModelHTTPError) and "image" in str(error.body).lower()
    )


def choose_endpoint(choice: str | None) -> Endpoint:
    """Return the endpoint of the model that `--model` names, or else OPENAI_MODEL. No request is sent."""
    provider, colon, name = (choice or "").partition(":")
    # Local models have colons in their own names, such as qwen3:8b.
    if not colon or provider.lower() not in ("openai", "openai-responses", "anthropic", "ollama"):
        provider, name = "openai", choice or _variable("OPENAI_MODEL") or ""
    if not name:
        raise ConfigError(f"No model is chosen. {_HOW_TO_CHOOSE}")
    prefix = provider.upper().partition("-")[0]
    url, key = _variable(f"{prefix}_BASE_URL"), _variable(f"{prefix}_API_KEY")
    if url and not _is_http_url(url):
        raise ConfigError(f"{prefix}_BASE_URL must be a URL that starts with http:// or https://, and then a host.")
    if key and not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{prefix}_API_KEY must be one line of ASCII text.")
    if not key and prefix == "ANTHROPIC":
        raise ConfigError(f"Set ANTHROPIC_API_KEY to use {name}.")
    if not key and not url and prefix == "OPENAI":
        raise ConfigError(
            f"Set OPENAI_API_KEY to use {name} at OpenAI, or OPENAI_BASE_URL for another OpenAI-compatible server. "
            "For Anthropic or Ollama, pass --model anthropic:NAME or --model ollama:NAME."
        )
    return Endpoint(_model(provider.lower(), name, url, key), prefix)


def _model(provider: str, name: str, url: str | None, key: str | None) -> Model:
    """Build the model, importing only the chosen provider's SDK, since each takes a second to import."""
    if provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(name, provider=AnthropicProvider(api_key=key, base_url=url), settings={"cache": True})
    if provider == "ollama":
        from pydantic_ai.models.ollama import OllamaModel
        from pydantic_ai.providers.ollama import OllamaProvider

        return OllamaModel(name, provider=OllamaProvider(url or OLLAMA_URL, key))
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.providers.openai import OpenAIProvider

    # Local servers need no key, but the SDK insists on one.
    server = OpenAIProvider(url := url or OPENAI_URL, key or "none")
    # OpenAI's current models take tools only through the Responses API, which most compatible servers lack.
    needs_responses = (server.model_profile(name) or {}).get("openai_chat_function_tools_require_reasoning_off")
    if provider == "openai-responses" or needs_responses or httpx2.URL(url).host.endswith("api.openai.com"):
        # Unlike chat completions, this API would otherwise keep the conversation on the server.
        return OpenAIResponsesModel(name, provider=server, settings=OpenAIResponsesModelSettings(openai_store=False))
    return OpenAIChatModel(name, provider=server)


def _is_http_url(text: str) -> bool:
    try:
        url = httpx2.URL(text)
    except (httpx2.InvalidURL, UnicodeError):
        return False
    return url.scheme in ("http", "https") and bool(url.raw_host)


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _detail(error: Exception) -> str:
    said = getattr(error, "body", None)
    for key in ("error", "message"):
        said = said.get(key, said) if isinstance(said, dict) else said
    words = str(said or error).split() or [type(error).__name__]
    # Cut between words, since half a key would get past redaction.
    text = " ".join(words)
    if len(text) > MAX_DETAIL_CHARS:
        return one_line(text[:MAX_DETAIL_CHARS].rpartition(" ")[0]) + " ..."
    return one_line(text).rstrip(".") + "."
