"""The repository, ref and path in a URL, as forges and lock files write them.

Forges are told by the shape of their paths, so that self-hosted ones work too. A part that may name a ref is honoured
or refused, and never dropped.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote

from nearfar.errors import ToolError
from nearfar.files.paths import without_lines
from nearfar.git.repository import COMMIT_ID
from nearfar.text.printable import one_line
from nearfar.text.urls import Url, parse_url

_OWNED = r"/[^/]+/[^/]+|/.+?\.git"
# The earliest match counts. What follows it is the ref and then the path, unless it has the group `no_ref`.
_REPOSITORY_ENDS = tuple(
    re.compile(each)
    for each in (
        r"(?P<repository>/.+?)/-/(?:tree|blob|raw|blame|commits?|tags)/",  # GitLab
        rf"(?P<repository>{_OWNED})/(?:src|raw|blame)/(?P<kind>branch|tag|commit)/",  # Gitea
        rf"(?P<repository>{_OWNED})/(?:tree|blob|raw|blame|commits?|releases/tag)/",  # GitHub
        r"(?P<repository>(?:/.*)?/projects/[^/]+/repos/[^/]+)(?:/commits/|(?P<no_ref>/(?:browse|raw)/?|/?\Z))",
        r"(?P<repository>/.*?_git/[^/@]+)/(?:commit/|(?P<request>pullrequest)/(?P<number>\d+)\b)",  # Azure DevOps
        r"(?P<repository>/[^/]+/[^/@]+(?<!\.git))/(?:src|annotate|branch)/(?!.*(?:/-/|\.git\b|@))",  # Bitbucket
        r"(?P<repository>/.+?)/\+(?:show|log|blame)?/",  # Gitiles
        r"(?P<repository>/[^/]+/[^/]+|/.+?(?=/-/))/(?P<request>pulls?|-/merge_requests)/(?P<number>\d+)\b",
        r"(?P<repository>/.*?[^/])(?P<at>@)",
        r"(?P<repository>/.+?\.git)(?P<no_ref>//?)",
        r"(?P<repository>/.*?[^/])(?P<no_ref>//)",  # Terraform's way to a folder
    )
)
_HEADS, _TAGS = "refs/heads/", "refs/tags/"
_KINDS = {"branch": _HEADS, "heads": _HEADS, "GB": _HEADS, "tag": _TAGS, "tags": _TAGS, "GT": _TAGS}
# The options that name a ref, the most exact first.
_REF_OPTIONS = ("commit", "commit_id", "id", "rev", "tag", "branch", "head", "version", "at", "ref", "h")
_PATH_OPTIONS = ("path", "subdirectory", "workspace")
_MAY_NAME_A_REF = re.compile(r"(?i)ref|rev|sha|hash|commit|branch|tag|version|semver|until|^hb?$")
_LINES = re.compile(r"(?:lines-)?(\d+)(?:[:-](\d+))?")  # Bitbucket's `#lines-3:9`, Gitiles' `#3`


class RemotePath(NamedTuple):
    url: Url
    rest: str
    """The ref and then the path. A ref can hold slashes, so only the server's list tells where it ends."""
    otherwise: str = ""
    """What is meant if `rest` names no ref, for a fragment that may be a place in a page. Empty for an error."""


def parse_remote(text: str) -> RemotePath:
    scheme, slashes, address = re.sub(r"(?i)\Agit(?:\+|::)", "", text.strip()).partition("//")
    host, path = re.split(r"(?=[/?#]|\Z)", address, maxsplit=1)
    origin = scheme + slashes + host
    if origin.lower() == "https://raw.githubusercontent.com":
        origin, path = "https://github.com", re.sub(r"^(/[^/]+/[^/]+)/", r"\1/raw/", path)
    bare = re.split(r"[?#]", path)[0]
    ends = [found for pattern in _REPOSITORY_ENDS if (found := pattern.match(bare))]
    end = min(ends, key=lambda found: found.end("repository"), default=None)
    groups, rest = (
        (end.groupdict(), path[end.end() :]) if end else ({"repository": bare, "no_ref": ""}, path[len(bare) :])
    )
    # Bitbucket's own servers show a repository at one path, and serve it at another.
    url = parse_url(origin + re.sub(r"/projects/([^/]+)/repos/([^/]+)\Z", r"/scm/\1/\2.git", groups["repository"]))
    url = url._replace(target=url.target.rstrip("/"))
    if groups.get("at") and not re.search(r"[?#](?:\w++=|[0-9a-f]{40}\Z)", rest):
        return RemotePath(url, rest)  # As nearfar prints it, with nothing escaped.
    rest, fragment, options = _taken_apart(rest)
    if groups.get("request"):
        return RemotePath(url, _of_request(groups["request"], groups["number"], rest, options))
    inner = next((options.pop(each).strip("/") for each in _PATH_OPTIONS if each in options), "")
    lines = f"#L{options['line']}" if options.get("line", "").isdecimal() else _lines_in(fragment, rest + inner)
    has_ref = groups.get("no_ref") is None
    kind = _KINDS.get(groups.get("kind") or options.pop("ref_type", ""), "")
    pinned = fragment if COMMIT_ID.fullmatch(fragment) and (groups.get("at") or not has_ref) else ""
    named = _ref_in(options)
    if has_ref:
        if (
            named
            and not f"{rest}/".startswith(f"{named.removeprefix(_HEADS).removeprefix(_TAGS)}/")
            and not COMMIT_ID.match(rest)
        ):
            raise ToolError(
                f"The URL names two refs, in its path and as {one_line(named[:100])}. Give one, as in URL@REF/PATH."
            )
        return RemotePath(url, "/".join(filter(None, [pinned or kind + rest, inner])) + lines)
    is_ref = fragment and not (pinned or named or lines or rest or inner)
    ref = pinned or named or (fragment if is_ref else "HEAD")
    otherwise = "HEAD" if is_ref and not url.target.endswith(".git") else ""
    return RemotePath(url, "/".join(filter(None, [ref, rest, inner])) + lines, otherwise)


def _taken_apart(rest: str) -> tuple[str, str, dict[str, str]]:
    """Split the end of a URL into its path, its fragment, and the options in its query or fragment. All are decoded."""
    rest, _, fragment = rest.partition("#")
    rest, _, query = rest.partition("?")
    is_options = "=" in fragment and not fragment.startswith(("page=", "slide=", "sheet=", "cell="))
    pairs = [each.partition("=") for each in (*query.split("&"), *(fragment.split("&") if is_options else ())) if each]
    if fragment.startswith("semver:"):
        raise ToolError("A range of versions names no one commit. Give a tag, as in URL@v1.2.0.")
    options = {name: unquote(value, errors="surrogateescape") for name, _, value in pairs}
    return (
        unquote(rest, errors="surrogateescape"),
        "" if is_options else unquote(fragment, errors="surrogateescape"),
        options,
    )


def _ref_in(options: dict[str, str]) -> str:
    """Return the ref that the options name. Raises ToolError for an option that may name one in a way not known."""
    if unknown := [each for each in options if each not in _REF_OPTIONS and _MAY_NAME_A_REF.search(each)]:
        raise ToolError(
            f"The URL's {one_line(unknown[0][:50])}= may name a ref, and is not understood. Write URL@REF/PATH."
        )
    name = next((each for each in _REF_OPTIONS if options.get(each)), "")
    ref = options.get(name, "")
    if name == "version" and ref.startswith(("GB", "GT", "GC")):
        name, ref = ref[:2], ref[2:]
    return ref if ref.startswith("refs/") else _KINDS.get(name, "") + ref


def _of_request(kind: str, number: str, rest: str, options: dict[str, str]) -> str:
    """Return the commit of a pull request that the URL shows: the one that it names, or else the last."""
    commit = re.match(r"/(?:commits?|files|changes)/(?:[0-9a-f]++\.{2,3})?([0-9a-f]{7,64})\b", rest)
    if named := commit[1] if commit else _ref_in(options):
        return named
    return (
        f"pull/{number}/merge"
        if kind == "pullrequest"
        else f"{'pull' if 'pull' in kind else 'merge-requests'}/{number}/head"
    )


def _lines_in(fragment: str, path: str) -> str:
    """Return a fragment that names lines or a page of the file, in a form that file tools take. Empty for any other."""
    if path and (found := _LINES.fullmatch(fragment)):
        return f"#L{found[1]}-L{found[2]}" if found[2] else f"#L{found[1]}"
    return f"#{fragment}" if fragment and path and without_lines(f"{path}#{fragment}") == path else ""
