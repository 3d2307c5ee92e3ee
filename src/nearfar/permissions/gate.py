"""The permission gate for one call: it applies the policy, asks where the policy says to, and words refusals."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from nearfar.errors import NobodyToAsk, Refused
from nearfar.permissions.policy import Decision, Policy
from nearfar.permissions.rules import FETCH, READ, Action, Rule, rule_for_path
from nearfar.permissions.secret_files import WHY_DENIED
from nearfar.text.printable import one_line
from nearfar.urls import Url, canonical_host, is_private


class ApprovalRequest(NamedTuple):
    """What an `approve` function receives."""

    tool: str
    subject: str
    """The whole URL, the path, or for other tools the arguments as JSON."""
    question: str
    """The text to show, safe to print."""
    rule: str
    """The narrowest allow rule that covers this request, such as `web_fetch(example.com)`."""
    private: bool = False
    """The host is not a public address."""


Approve = Callable[[ApprovalRequest], Awaitable[bool]]


class Gate:
    """Each `admit` method returns when the call may go on, and raises Refused when it may not.

    Rules bind what a call does, whichever tool does it: those for `read` bind every path, and those for `web_fetch`
    every URL.
    """

    def __init__(
        self, policy: Policy, tool: str, default: Action, approve: Approve | None, *, may_fetch: bool = True
    ) -> None:
        """`may_fetch` is false where the toolkit does not offer `web_fetch`."""
        self._may_fetch = may_fetch
        self._policy = policy
        self._tool = tool
        self._default = default
        self._approve = approve
        self._approved_hosts: dict[str, bool] = {}
        """The hosts that got a yes during this call, and whether the question called them private."""

    async def admit_call(self, arguments: Mapping[str, Any]) -> None:
        decision = self._policy.for_tool(self._tool, self._default)
        if decision.action != "allow":
            given = {name: value for name, value in arguments.items() if value is not None}
            subject = json.dumps(given, ensure_ascii=False, default=str)
            await self._enforce(decision, self._request(subject, self._tool), f"Calling {self._tool}")

    async def admit_path(self, names: Sequence[str]) -> Callable[[str], bool]:
        """Admit a path under each of its names (as written, and with links resolved).

        Returns the test for which other paths the call may show.
        """
        decisions = [self._policy.for_path(self._tool, self._default, name) for name in names]
        decision = max(decisions, key=lambda each: (("allow", "ask", "deny").index(each.action), not each.secret))
        shown = one_line(names[0] or ".")
        if decision.secret:
            flags = (
                _allow_flag(rule_for_path(READ, name))
                for name, each in zip(names, decisions, strict=True)
                if each.secret
            )
            raise Refused(
                f"Access to {shown} is denied: {WHY_DENIED[decision.secret]}. "
                f"The user can allow it with {' '.join(flags)}."
            )
        await self._enforce(decision, self._request(shown, rule_for_path(self._tool, names[0])), f"Access to {shown}")
        return self._policy.path_filter(self._tool, names)

    async def admit_url(self, url: Url, *, redirected_from: Url | None = None) -> None:
        """Admit a request before anything, even a DNS query, is sent for it."""
        if not self._may_fetch:
            raise Refused(f"Fetching {url} is refused, because {FETCH} is not available here.", {"url": str(url)})
        await self._admit_host(url, is_private(url.host), redirected_from)

    async def admit_address(self, url: Url, address: str) -> None:
        """Admit the IP address that the host of an admitted URL turned out to have."""
        address = canonical_host(address)
        if (decision := self._decide(address, url.port, private=False)).action == "deny":
            await self._enforce(decision, self._fetch_request(url, False, None), f"Fetching {url} from {address}")
        if is_private(address):
            await self._admit_host(url, True, None)

    def permits_subrequest(self, url: Url, address: str | None = None) -> bool:
        """Whether an admitted page may load `url`, from `address` if that is known. Nobody is asked."""
        hosts = [url.host, *([canonical_host(address)] if address else [])]
        if any(self._decide(host, url.port, private=False).action == "deny" for host in hosts):
            return False
        private = any(map(is_private, hosts))
        decision = self._decide(url.host, url.port, private=private)
        if decision.action == "allow" or self._was_approved(url, private):
            return True
        return not private and (decision.rule is None or decision.rule.pattern is None)

    async def _admit_host(self, url: Url, private: bool, redirected_from: Url | None) -> None:
        decision = self._decide(url.host, url.port, private=private)
        if decision.action == "ask" and self._was_approved(url, private):
            return
        what = f"{redirected_from} redirects to {url}, and fetching that" if redirected_from else f"Fetching {url}"
        try:
            await self._enforce(decision, self._fetch_request(url, private, redirected_from), what)
        except Refused as refusal:
            refusal.data["url"] = str(url)
            raise
        if decision.action == "ask":
            self._approved_hosts[url.authority] = private

    def _decide(self, host: str, port: int, *, private: bool) -> Decision:
        return self._policy.for_host(host, port, private=private)

    def _was_approved(self, url: Url, private: bool) -> bool:
        return url.authority in self._approved_hosts and (self._approved_hosts[url.authority] or not private)

    def _request(self, subject: str, rule: str) -> ApprovalRequest:
        question = f"About to call {self._tool}:\n{one_line(subject)}\nConfirm {self._tool}?"
        return ApprovalRequest(self._tool, subject, question, rule)

    def _fetch_request(self, url: Url, private: bool, redirected_from: Url | None) -> ApprovalRequest:
        lines = ["About to fetch:", str(url)]
        if redirected_from:
            lines.append(f"This is a redirect from {redirected_from.authority}.")
        if private:
            lines.append(f"{url.authority} is a private address, on this machine or its network.")
        question = "\n".join([*lines, "Confirm fetch?"])
        return ApprovalRequest(self._tool, str(url), question, f"{FETCH}({url.authority})", private)

    async def _enforce(self, decision: Decision, request: ApprovalRequest, what: str) -> None:
        if decision.action == "allow":
            return
        if decision.action == "deny":
            by = _named(decision.rule) if decision.rule else "default"
            raise Refused(f"{what} is denied by {by}. Only the user can change that.")
        try:
            if self._approve is None:
                raise NobodyToAsk
            approved = await self._approve(request)
        except NobodyToAsk:
            reason = ", as that is a private address" if request.private else ""
            remedy = f"allow it with {_allow_flag(request.rule)}, or put that rule in the configuration's allow list"
            if decision.rule:
                remedy = f"remove {_named(decision.rule, 'ask rule')} and {remedy}"
            raise Refused(
                f"{what} needs the user's approval{reason}, and there is nobody to ask. The user can {remedy}."
            ) from None
        if approved is not True:
            action = "Fetch" if request.rule.startswith(FETCH) else "Call"
            raise Refused(f"{action} cancelled: the user declined {one_line(request.subject)}")


def _named(rule: Rule, noun: str = "rule") -> str:
    return f"the {noun} {rule.text}" if rule.is_quotable else f"the {noun} in the project's .nearfar.toml"


def _allow_flag(rule: str) -> str:
    """Quoted for a shell."""
    return "--allow '" + rule.replace("'", "'\\''") + "'"
