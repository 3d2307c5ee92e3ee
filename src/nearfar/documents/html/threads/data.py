"""Reading posts from a page's embedded data: schema.org's JSON-LD, and what GitHub's and Discourse's scripts draw."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from turbohtml import Document, Element, Node, Text

from nearfar.documents.html.characters import visible_line
from nearfar.documents.html.reading.parsing import parse_page
from nearfar.documents.html.reading.visibility import own_text
from nearfar.documents.html.threads.post import MAX_NAME_CHARS, Post, iso_date

_OPENING_TYPES = ("DiscussionForumPosting", "Question")
_REPLIES = ("acceptedAnswer", "suggestedAnswer", "comment")
_HAS_TAGS = re.compile(r"</(?:p|div|pre|code|a|li|b|strong)>|<br\b")
_MAX_POSTS = 2_000


class StatedThread(NamedTuple):
    posts: list[Post]
    title: str = ""
    state: str = ""
    total: int = 0
    """The number of replies that the data says there are."""
    is_partial: bool = False


def stated_thread(tree: Document, scripts: list[Element]) -> StatedThread:
    """Return the longest thread in the scripts' data. It may have no posts."""
    threads = [StatedThread([])]
    for script in scripts:
        if "json" in (script.attr("type") or ""):
            text = own_text(script)
            if "TimelineItems" in text or any(f'"{name}"' in text for name in _OPENING_TYPES):
                with suppress(ValueError, RecursionError):
                    threads += _threads_in(json.loads(text, strict=False))
    if preloaded := tree.select_one("#data-preloaded"):
        with suppress(ValueError, RecursionError):
            parts = next(_objects(json.loads(preloaded.attr("data-preloaded") or preloaded.text)), {})
            topics = (json.loads(str(value)) for key, value in parts.items() if re.fullmatch(r"topic_\d+", key))
            threads += (_discourse_thread(each) for topic in topics for each in _objects(topic))
    return max(threads, key=lambda thread: len(thread.posts))


def _threads_in(value: Any) -> Iterator[StatedThread]:
    if isinstance(value, dict) and "frontTimelineItems" in value:
        yield _forge_thread(value)
    elif isinstance(value, dict) and value.get("@type") in _OPENING_TYPES:
        total = next((count for key in ("answerCount", "commentCount") if (count := _count(value.get(key)))), "0")
        posts = [post for post, _ in zip(_schema_posts(value, None), range(_MAX_POSTS), strict=False)]
        yield StatedThread(posts, _line(value.get("headline") or value.get("name")), total=int(total))
    elif isinstance(value, dict | list) and not (isinstance(value, dict) and value.get("@type") == "FAQPage"):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _threads_in(each)


def _schema_posts(item: dict[str, Any], parent: Post | None, key: str = "") -> Iterator[Post]:
    votes, author = _count(item.get("upvoteCount")), next(_objects(item.get("author")), {}).get("name")
    fragment = _line(item.get("url") or item.get("@id")).partition("#")[2]
    post = Post(
        _body(item.get("text") or item.get("articleBody")),
        _line(author or item.get("author"))[:MAX_NAME_CHARS],
        iso_date(item.get("datePublished") or item.get("dateCreated")),
        votes and f"score {votes}",
        key == "acceptedAnswer",
        item["@type"] if item.get("@type") in ("Question", "Answer") else "",
        anchors=[fragment] if fragment else [],
        parent=parent,
    )
    yield post
    for each in _REPLIES:
        is_nested = bool(key) or (each == "comment" and post.role == "Question")
        for reply in _objects(item.get(each)):
            yield from _schema_posts(reply, post if is_nested else None, each)


def _forge_thread(issue: dict[str, Any]) -> StatedThread:
    timelines = [each for key in ("frontTimelineItems", "backTimelineItems") for each in _objects(issue.get(key))]
    edges = (edge for timeline in timelines for edge in _objects(timeline.get("edges")))
    items = {str(node.get("id") or id(node)): node for edge in edges for node in _objects(edge.get("node"))}
    posts = [
        Post(
            _body("(Hidden by a maintainer.)" if each.get("isHidden") else each.get("bodyHTML") or each.get("body")),
            _line(next(_objects(each.get("author")), {}).get("login"))[:MAX_NAME_CHARS],
            iso_date(each.get("createdAt")),
            anchors=[name] if (name := _line(each.get("url")).partition("#")[2]) else [],
        )
        for each in (issue, *items.values())
        if each is issue or each.get("__typename") == "IssueComment"
    ]
    total = max((int(_count(each.get("totalCount")) or 0) for each in timelines), default=0)
    state = _line(issue.get("state"))[:MAX_NAME_CHARS].capitalize()
    return StatedThread(posts[:_MAX_POSTS], _line(issue.get("title")), state, is_partial=total > len(items))


def _discourse_thread(topic: dict[str, Any]) -> StatedThread:
    items = (each for stream in _objects(topic.get("post_stream")) for each in _objects(stream.get("posts")))
    posts = [
        Post(
            _body(each.get("cooked")),
            _line(each.get("username"))[:MAX_NAME_CHARS],
            iso_date(each.get("created_at")),
            is_accepted=each.get("accepted_answer") is True,
            anchors=[f"post_{_count(each.get('post_number'))}"],
        )
        for each in items
        if each.get("cooked") and not each.get("hidden")
    ]
    total = int(_count(topic.get("posts_count")) or 1) - 1
    return StatedThread(posts[:_MAX_POSTS], _line(topic.get("title")), "Closed" * (topic.get("closed") is True), total)


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    return (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict))


def _line(value: Any) -> str:
    return visible_line(value) if isinstance(value, str) else ""


def _count(value: Any) -> str:
    return str(value) if re.fullmatch(r"-?[0-9]{1,9}", str(value)) else ""


def _body(value: Any) -> list[Node]:
    """Parse a post's text, which is HTML on some sites and plain on others."""
    text = value.encode("utf-8", "replace").decode() if isinstance(value, str) else ""
    if _HAS_TAGS.search(text):
        return list(parse_page(f"<body>{text}", None).select_one("body") or ())
    lines = (part.split("\n") for part in re.split(r"\n\s*\n", text))
    return [Element("p", None, [node for line in part for node in (Text(line), Element("br"))]) for part in lines]
