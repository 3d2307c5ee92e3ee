"""Putting the gate's questions to the user of an MCP client, in the way that its protocol revision allows."""

import hashlib
import json
from collections.abc import Set
from typing import Any, NamedTuple

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from nearfar.errors import NobodyToAsk
from nearfar.permissions.approvals import Approvals
from nearfar.permissions.gate import ApprovalRequest, Approve, RememberingApprover
from nearfar.permissions.rules import FETCH

FIELD = "allow"
ONCE, HOST, YES, NO = "once", "this host until the server stops", "yes", "no"
"""The choices in a form. They are readable as they are, since not every client shows a choice's title."""
MAX_OPEN_QUESTIONS = 1_000


class _OpenQuestion(NamedTuple):
    request: ApprovalRequest
    approved: Set[str]
    """The keys of the same call's earlier questions."""


class SoleClient:
    """The state that a server keeps for its client when it has only one, on standard input and output."""

    def __init__(self) -> None:
        self.approvals = Approvals()
        self.open_questions: dict[str, _OpenQuestion] = {}


class Questions:
    """The questions of one `tools/call` request.

    In an older revision the call waits for each answer. In the stateless one it stops at a question, and the client
    repeats it with the answer. A redirect can raise a further question, so earlier answers must be kept somewhere. For
    a sole client the server keeps them, and never reads the request state. Over HTTP they travel in that state, which
    needs no signature: it can stand only for a yes to this one call, and a client that would forge it could as well
    answer yes.
    """

    def __init__(
        self, context: ServerRequestContext[Any], call: types.CallToolRequestParams, client: SoleClient | None
    ) -> None:
        self._context = context
        self._call = call
        self._client = client
        self._approved: set[str] = set()
        self._declined = False
        self.unanswered: types.InputRequiredResult | None = None
        """The reply to send instead of the call's result, once the call has met a new question."""

    def approver(self) -> Approve | None:
        """Return the callback that asks the client's user, or None if the client cannot be asked."""
        capabilities = self._context.session.client_capabilities
        elicitation = capabilities.elicitation if capabilities else None
        # A client that names no mode predates modes, and shows forms.
        if elicitation is None or (elicitation.form is None and elicitation.url is not None):
            return None
        ask: Approve = self._ask_and_wait
        if self._context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            self._read_answers()
            ask = self._ask_and_stop
        # A no holds even if another call has had a yes for the same page meanwhile.
        return RememberingApprover(ask, self._client.approvals) if self._client and not self._declined else ask

    async def _ask_and_wait(self, request: ApprovalRequest) -> bool:
        try:
            answer = await self._context.session.elicit_form(
                request.question, self._form(request), self._context.request_id
            )
        except MCPError:
            raise NobodyToAsk from None
        self._remember(request, choice := _choice_in(answer))
        return choice != NO

    async def _ask_and_stop(self, request: ApprovalRequest) -> bool:
        if self._declined:
            return False
        if (key := self._key(request)) in self._approved:
            return True
        state = None
        if self._client:
            questions = self._client.open_questions
            questions[key] = _OpenQuestion(request, self._approved)
            if len(questions) > MAX_OPEN_QUESTIONS:
                del questions[next(iter(questions))]
        elif self._approved:
            state = " ".join(f"yes:{each}" for each in sorted(self._approved))
        form = types.ElicitRequestFormParams(message=request.question, requested_schema=self._form(request))
        self.unanswered = types.InputRequiredResult(
            input_requests={key: types.ElicitRequest(params=form)}, request_state=state
        )
        raise NobodyToAsk

    def _read_answers(self) -> None:
        if not self._client:
            entries = (self._call.request_state or "").split()
            self._approved |= {entry.removeprefix("yes:") for entry in entries if entry.startswith("yes:")}
        for key, answer in (self._call.input_responses or {}).items():
            question = self._client.open_questions.pop(key, None) if self._client else None
            if (choice := _choice_in(answer)) == NO:
                self._declined = True
                continue
            self._approved.add(key)
            if question:
                self._approved |= question.approved
                self._remember(question.request, choice)

    def _remember(self, request: ApprovalRequest, choice: str) -> None:
        if self._client and choice == HOST and HOST in self._choices(request):
            for rule, private in request.lasting_rules():
                self._client.approvals.add_rule(rule, private)

    def _choices(self, request: ApprovalRequest) -> list[str]:
        if request.lasts:
            return [YES, NO]
        return [ONCE, HOST, NO] if self._client and request.rule.startswith(f"{FETCH}(") else [ONCE, NO]

    def _form(self, request: ApprovalRequest) -> dict[str, Any]:
        """Return a form with a required field and no default, as Codex accepts by itself one that needs no input."""
        field = {"type": "string", "title": "Allow", "enum": self._choices(request)}
        return {"type": "object", "properties": {FIELD: field}, "required": [FIELD]}

    def _key(self, request: ApprovalRequest) -> str:
        """Return a key that ties an answer to this call and host, not the URL: a signed one differs every time."""
        asked = [self._call.name, self._call.arguments or {}, request.rule, request.private]
        return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()[:32]


def _choice_in(answer: object) -> str:
    if not isinstance(answer, types.ElicitResult) or answer.action != "accept":
        return NO
    content = answer.content or {}
    # Some clients show only buttons to accept and decline, or a checkbox of their own.
    choice = content.get(FIELD, NO if False in content.values() else ONCE)
    return str(choice) if choice in (ONCE, HOST, YES) else NO
