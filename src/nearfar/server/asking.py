"""Putting the gate's questions to the user of an MCP client, in the way that its protocol revision allows."""

import hashlib
import json
from functools import partial
from typing import Any

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from nearfar.errors import NobodyToAsk
from nearfar.permissions.gate import ApprovalRequest, Approve

_NO_FIELDS: dict[str, Any] = {"type": "object", "properties": {}}
"""A form that is only accepted or declined."""


def approver_for(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> Approve | None:
    """How to ask about this one call. None if the client cannot be asked."""
    capabilities = context.session.client_capabilities
    elicitation = capabilities.elicitation if capabilities else None
    # A client that names no mode predates modes, and shows forms.
    if elicitation is None or (elicitation.form is None and elicitation.url is not None):
        return None
    return (
        StatelessApprover(call) if context.protocol_version in MODERN_PROTOCOL_VERSIONS else partial(_elicit, context)
    )


class StatelessApprover:
    """Asking without a connection: the call stops at a question, and the client repeats it with the answer.

    A redirect can raise a further question, so earlier answers travel in the request state and the server
    remembers nothing. That state needs no signature: it holds only what the client has said yes to, and a client
    that would forge it could as well answer yes.
    """

    def __init__(self, call: types.CallToolRequestParams) -> None:
        self._call = call
        answers = call.input_responses or {}
        self._declined = not all(map(_is_yes, answers.values()))
        self._approved = {*(call.request_state or "").split(), *(key for key in answers if _is_yes(answers[key]))}
        self.unanswered: types.InputRequiredResult | None = None
        """The reply to send in place of the call's result, once the call has met a new question."""

    async def __call__(self, request: ApprovalRequest) -> bool:
        key = self._key(request)
        if key in self._approved:
            return True
        if self._declined:
            return False
        form = types.ElicitRequestFormParams(message=request.question, requested_schema=_NO_FIELDS)
        self.unanswered = types.InputRequiredResult(
            input_requests={key: types.ElicitRequest(params=form)}, request_state=" ".join(self._approved) or None
        )
        raise NobodyToAsk

    def _key(self, request: ApprovalRequest) -> str:
        """Ties an answer to this call and host. Not to the URL: a redirect to a signed one differs every time."""
        asked = [self._call.name, self._call.arguments or {}, request.rule, request.private]
        return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()[:32]


async def _elicit(context: ServerRequestContext[Any], request: ApprovalRequest) -> bool:
    try:
        return _is_yes(await context.session.elicit_form(request.question, _NO_FIELDS, context.request_id))
    except MCPError:
        raise NobodyToAsk from None


def _is_yes(answer: object) -> bool:
    # Some clients add a checkbox of their own to an empty form.
    return (
        isinstance(answer, types.ElicitResult)
        and answer.action == "accept"
        and False not in (answer.content or {}).values()
    )
