"""The permission gate for one call: it applies the policy, asks where the policy says to, and words refusals."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self

from nearfar.errors import NobodyToAsk, Refused
from nearfar.permissions.approvals import Approvals, page_of
from nearfar.permissions.policy import FIRST_ROOT, WITHIN, Caller, Decision, Mount, Policy
from nearfar.permissions.rules import FETCH, HISTORY, READ, Action, Rule, rule_for_path
from nearfar.permissions.secret_files import WHY_DENIED
from nearfar.text.printable import one_line
from nearfar.text.urls import Url, canonical_host, is_private, parse_url


class ApprovalRequest(NamedTuple):
    """A question for the user, as an `approve` function receives it."""

    tool: str
    subject: str
    """The whole URL, the path, or for other tools the arguments as JSON."""
    question: str
    """The text to show, safe to print."""
    rule: str
    """The narrowest allow rule that covers this request, such as `web_fetch(example.com)`. Empty if none can."""
    private: bool = False
    """Whether the host is not a public address."""
    lasts: bool = False
    """Whether a yes holds for the tool's later calls too, as for a web search where no backend is configured."""

    def lasting_rules(self) -> list[tuple[str, bool]]:
        """List the rules that a lasting yes would allow, each with whether its host was called private.

        Where one question covers several hosts, `subject` has their URLs and `rule` their rules, joined by spaces.
        """
        if not (self.rule.startswith(f"{FETCH}(") and " " in self.rule):
            return [(self.rule, self.private)]
        urls = map(parse_url, self.subject.split())
        return list({_rule_for_host(url): is_private(url.host) for url in urls}.items())


Approve = Callable[[ApprovalRequest], Awaitable[bool]]


_ADD_ROOT = "add that folder as a root, with --root"


class Outside(NamedTuple):
    """A folder beyond the roots that a call would read."""

    folder: str
    """The folder's real path."""
    rule: str = ""
    """The rule that allows the folder. Empty for a folder that only a repository vouches for."""
    is_repository: bool = False
    """Whether the folder holds another checkout's history, and not a package."""


class RememberingApprover:
    """An `approve` function for one person, who is not asked what they have already said yes to."""

    def __init__(self, ask: Approve, approvals: Approvals) -> None:
        self.ask, self.approvals = ask, approvals

    async def __call__(self, request: ApprovalRequest) -> bool:
        async with self.approvals.lock(request.rule):
            return self.approvals.has_rule(request.rule, request.private) or await self.ask(request)


class Gate:
    """One call's permission checks. Each `admit` method returns if the call may go on, or raises Refused.

    Rules bind what a call does, whichever tool does it: those for `read` bind every path, and those for `web_fetch`
    every URL.
    """

    def __init__(
        self,
        policy: Policy,
        caller: Caller,
        default: Action,
        approve: Approve | None,
        *,
        offered: Container[str] = (FETCH, HISTORY),
        deadline: asyncio.Timeout | None = None,
        would_leak: Callable[[Url], bool] = lambda _: False,
    ) -> None:
        """Make a call's gate. `offered` are the toolkit's tools, and `deadline` is the call's."""
        self._deadline, self._would_leak = deadline, would_leak
        self.offered = offered
        self.may_list_files = READ in offered
        self._policy = policy
        self._caller, self._tool = caller, caller.name
        self._default = default
        self._approve = approve
        self._approved_hosts: dict[str, bool] = {}
        """The hosts that got a yes during this call, and whether the question called them private."""
        # Only a tool that fetches is known to send nothing except through the web client, which calls `admit_sending`.
        fetches = FETCH in caller.capabilities
        self._approvals = approve.approvals if fetches and isinstance(approve, RememberingApprover) else None
        self._postponed: dict[Url, Url | None] = {}
        """URLs that need no question if their approved copy is still cached, each with the URL that led to it."""
        self._page_lock: asyncio.Lock | None = None
        self._approved_folders: set[Outside] = set()
        self._approved_paths: set[tuple[Decision, str]] = set()
        self._approved_pasts: set[Decision] = set()
        self._is_crawl = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._page_lock:
            self._page_lock.release()

    async def admit_call(self, arguments: Mapping[str, Any]) -> None:
        decision = self._policy.for_tool(self._tool, self._default)
        if decision.action != "allow":
            await self._enforce(decision, self._request(_as_json(arguments), self._tool), f"Calling {self._tool}")

    async def admit_first_call(self, arguments: Mapping[str, Any], warning: str, approvals: Approvals) -> None:
        """Admit a call of a tool that needs one yes for all its calls, unless a rule decides.

        The yes is kept with the person's other approvals, or else in `approvals`.
        """
        if self._policy.for_tool(self._tool, self._default).rule:
            await self.admit_call(arguments)
            return
        approvals = self._approve.approvals if isinstance(self._approve, RememberingApprover) else approvals
        subject = _as_json(arguments)
        question = (
            f"About to call {self._tool}:\n{one_line(subject)}\n{warning}\nAllow this and later {self._tool} calls?"
        )
        request = ApprovalRequest(self._tool, subject, question, self._tool, lasts=True)
        with self._off_the_clock():
            async with approvals.lock(f"first {self._tool}"):
                if not approvals.has_rule(self._tool, private=False):
                    await self._enforce(Decision("ask"), request, f"{warning} That")
                    approvals.add_rule(self._tool, private=False)

    async def admit_path(
        self, names: Sequence[str], shown: str, mounts: tuple[Mount, ...] = FIRST_ROOT, outside: Outside | None = None
    ) -> Callable[[str], bool]:
        """Admit a path in a place under each of its names (as written, and with links resolved).

        Returns the test for which other paths of that place the call may show.
        """
        default: Action = "ask" if outside else self._default
        decisions = [self._policy.for_path(self._caller, default, name, mounts) for name in names]
        decision = max(decisions, key=lambda each: (("allow", "ask", "deny").index(each.action), not each.secret))
        place, outer, _ = mounts[0]
        if decision.secret:
            flags = (
                _allow_flag(rule_for_path(READ, outer + name, place))
                for name, each in zip(names, decisions, strict=True)
                if each.secret
            )
            remedy = "" if place == WITHIN else f" The user can allow it with {' '.join(flags)}."
            raise Refused(f"Access to {shown} is denied: {WHY_DENIED[decision.secret]}.{remedy}")
        if outside and decision.action != "deny" and not (outside.rule and decision.action == "allow"):
            await self.admit_outside(shown, outside, decision.rule if decision.action == "ask" else None)
        else:
            rule = "" if place == WITHIN else rule_for_path(self._tool, outer + names[0], place)
            # A yes for a path holds for what lies in it, as in an archive.
            if decision.action != "ask" or not any(
                decision == earlier and f"{shown}/".startswith(f"{path}/") for earlier, path in self._approved_paths
            ):
                await self._enforce(decision, self._request(shown, rule), f"Access to {shown}")
            self._approved_paths.add((decision, shown))
        return self._policy.path_filter(self._caller, names, mounts)

    async def admit_outside(self, shown: str, outside: Outside, asking: Rule | None = None) -> None:
        """Ask whether `shown` may be read from a folder beyond the roots. One yes covers that folder for the call."""
        if outside not in self._approved_folders:
            folder = one_line(outside.folder)
            unknown = (
                "that repository does not know of it" if outside.is_repository else "it is no known home of packages"
            )
            why = "" if outside.rule else f"\nThe project points there, and {unknown}."
            question = f"About to call {self._tool}:\n{shown}\nIt lies outside the roots, in {folder}{why}"
            request = ApprovalRequest(self._tool, shown, f"{question}\nConfirm {self._tool}?", outside.rule)
            what = f"Access to {shown}, in {folder} outside the roots,"
            unruled = "give the project a clone of its own" if outside.is_repository else _ADD_ROOT
            await self._enforce(Decision("ask", asking), request, what, unruled)
            self._approved_folders.add(outside)

    async def admit_past(self, path: str, mounts: tuple[Mount, ...]) -> None:
        """Admit reading the commits around a path in a root, whether by `history` or by a `rev:` path."""
        if HISTORY not in self.offered:
            raise Refused(f"A revision is refused, because {HISTORY} is not available here.")
        decision, what = self._policy.for_past(self._caller, path, mounts), "the repository's history"
        if decision not in self._approved_pasts:
            await self._enforce(decision, self._request(what, ""), f"Access to {what}")
            self._approved_pasts.add(decision)

    def denies(self, path: str, mounts: tuple[Mount, ...]) -> bool:
        return self._policy.for_path(self._caller, "allow", path, mounts).action == "deny"

    def denials(self) -> str:
        """Return a key that differs wherever `denies` could, in any process. Nested rules count once they are met."""
        return self._policy.denials(self._caller)

    def unasked(self, mounts: tuple[Mount, ...]) -> Callable[[str], bool]:
        """Return the test for the paths that need no question."""
        return self._policy.path_filter(self._caller, (), mounts)

    @property
    def seconds_left(self) -> float:
        due = self._deadline.when() if self._deadline else None
        return math.inf if due is None else due - asyncio.get_running_loop().time()

    async def admit_url(self, url: Url, *, redirected_from: Url | None = None) -> None:
        """Admit a request before anything, even a DNS query, is sent for it."""
        if FETCH not in self.offered:
            raise Refused(f"Fetching {url} is refused, because {FETCH} is not available here.", {"url": str(url)})
        if (not redirected_from or redirected_from.origin != url.origin) and self._would_leak(url):
            raise Refused(
                "The URL holds a secret of the environment or the settings, so it was not sent. Leave that out. "
                "For a site's own token, the user can set credentials in config.toml."
            )
        if self._approvals and self._needs_yes(url):
            if not (redirected_from or self._page_lock):
                # Models ask for several parts of a page at once. The later calls wait for the first one's copy.
                with self._off_the_clock():
                    await (lock := self._approvals.lock(page_of(url))).acquire()
                    self._page_lock = lock
            if self._approvals.has_page(url):
                self._postponed[url] = redirected_from
                return
        await self._admit_host(url, is_private(url.host), redirected_from)

    async def admit_site(self, url: Url) -> None:
        """Admit a crawl from `url`. Its questions say so, and a yes to one page does not stand for them."""
        self._is_crawl, self._approvals = True, None
        await self.admit_url(url)

    async def admit_urls(self, urls: Sequence[Url]) -> dict[Url, str]:
        """Admit several requests, with one question for all that need one. Returns why each of the rest is refused."""
        asking = [url for url in urls if FETCH in self.offered and self._needs_yes(url)]
        refusals = {}
        if asking and self._approve:
            with suppress(NobodyToAsk), self._off_the_clock():
                if await self._approve(self._joint_request(asking)):
                    self._approved_hosts |= {url.authority: is_private(url.host) for url in asking}
                else:
                    refusals = dict.fromkeys(asking, "The user declined.")
        self.stop_asking()
        for url in urls:
            try:
                await self.admit_url(url)
            except Refused as refusal:
                refusals.setdefault(url, str(refusal))
        return refusals

    def stop_asking(self) -> None:
        """Refuse whatever would need another question, for the rest of the call."""
        if isinstance(approver := self._approve, RememberingApprover):
            self._approve = RememberingApprover(_ask_nobody, approver.approvals)
        else:
            self._approve = None

    async def admit_sending(self) -> None:
        """Ask what `admit_url` postponed, now that an approved copy will not do."""
        for url, redirected_from in list(self._postponed.items()):
            await self._admit_host(url, is_private(url.host), redirected_from)
            self._postponed.pop(url, None)

    async def admit_copy(self, url: Url, key: str, received_at: float) -> bool:
        """Admit reading `url` from the cache. True if this very copy has had a yes, its addresses included."""
        if self._approvals and self._approvals.has_copy(url, key, received_at):
            self._postponed.pop(url, None)
            return True
        await self.admit_sending()
        return False

    def remember_copy(self, url: Url, key: str, received_at: float) -> None:
        """Let a yes that this call got for `url` cover the copy that it led to."""
        if self._approvals and url.authority in self._approved_hosts:
            self._approvals.add_copy(url, key, received_at)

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

    def _needs_yes(self, url: Url) -> bool:
        private, approver = is_private(url.host), self._approve
        if isinstance(approver, RememberingApprover) and approver.approvals.has_rule(_rule_for_host(url), private):
            return False
        return self._decide(url.host, url.port, private=private).action == "ask" and not self._was_approved(
            url, private
        )

    def _was_approved(self, url: Url, private: bool) -> bool:
        return url.authority in self._approved_hosts and (self._approved_hosts[url.authority] or not private)

    def _request(self, subject: str, rule: str) -> ApprovalRequest:
        question = f"About to call {self._tool}:\n{one_line(subject)}\nConfirm {self._tool}?"
        return ApprovalRequest(self._tool, subject, question, rule)

    def _fetch_request(self, url: Url, private: bool, redirected_from: Url | None) -> ApprovalRequest:
        lines = ["About to fetch:", str(url)]
        if self._is_crawl:
            lines.append("This is a crawl: many pages in that folder will be read, and the site's index files.")
        if redirected_from:
            lines.append(f"This is a redirect from {redirected_from.authority}.")
        if private:
            lines.append(_private_warning(url))
        question = "\n".join([*lines, "Confirm fetch?"])
        return ApprovalRequest(self._tool, str(url), question, _rule_for_host(url), private)

    def _joint_request(self, urls: Sequence[Url]) -> ApprovalRequest:
        warnings = dict.fromkeys(_private_warning(url) for url in urls if is_private(url.host))
        question = "\n".join(["About to fetch:", *map(str, urls), *warnings, "Confirm fetch?"])
        rules = " ".join(dict.fromkeys(map(_rule_for_host, urls)))
        return ApprovalRequest(self._tool, " ".join(map(str, urls)), question, rules, bool(warnings))

    async def _enforce(self, decision: Decision, request: ApprovalRequest, what: str, unruled: str = _ADD_ROOT) -> None:
        """Allow, refuse or ask, as decided. `unruled` is what the user can do if no rule can allow the request."""
        if decision.action == "allow":
            return
        if decision.action == "deny":
            by = _named(decision.rule) if decision.rule else "default"
            raise Refused(f"{what} is denied by {by}. Only the user can change that.")
        remedy = f"allow it with {_allow_flag(request.rule)}, or put that rule in the configuration's allow list"
        if not request.rule:
            remedy = "" if decision.rule else unruled
        if decision.rule:
            remedy = f"remove {_named(decision.rule, 'ask rule')}{remedy and f' and {remedy}'}"
        try:
            if self._approve is None:
                raise NobodyToAsk
            with self._off_the_clock():
                approved = await self._approve(request)
        except NobodyToAsk:
            reason = ", as that is a private address" if request.private else ""
            raise Refused(
                f"{what} needs the user's approval{reason}, and there is nobody to ask. The user can {remedy}."
            ) from None
        if not approved:
            action = "Fetch" if request.rule.startswith(FETCH) else "Call"
            # Clients that run without a person decline by themselves.
            raise Refused(
                f"{action} cancelled: the user declined {one_line(request.subject)}\n"
                f"If no question was shown, the user can {remedy}."
            )

    @contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        """Stop the call's clock meanwhile, as a person may take longer to answer than the call may take to run."""
        deadline = self._deadline
        if deadline is None or deadline.expired() or (due := deadline.when()) is None:
            yield
            return
        clock = asyncio.get_running_loop().time
        remaining = due - clock()
        deadline.reschedule(None)
        try:
            yield
        finally:
            deadline.reschedule(clock() + remaining)


def _as_json(arguments: Mapping[str, Any]) -> str:
    import json

    given = {name: value for name, value in arguments.items() if value is not None}
    return json.dumps(given, ensure_ascii=False, default=str)


async def _ask_nobody(_: ApprovalRequest) -> bool:
    raise NobodyToAsk


def _private_warning(url: Url) -> str:
    return f"{url.authority} is a private address, on this machine or its network."


def _rule_for_host(url: Url) -> str:
    return f"{FETCH}({url.authority})"


def _named(rule: Rule, noun: str = "rule") -> str:
    if rule.is_quotable and (rule.inner or rule.outer):
        folder = rule.inner or "../" * rule.outer.count("/")
        return one_line(f"the {noun} {rule.text} in {folder}.nearfar.toml")
    return f"the {noun} {rule.text}" if rule.is_quotable else f"the {noun} in the project's .nearfar.toml"


def _allow_flag(rule: str) -> str:
    """Return the `--allow` flag for a rule, quoted for a shell."""
    return "--allow '" + rule.replace("'", "'\\''") + "'"
