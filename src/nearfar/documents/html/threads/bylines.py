"""Reading a post's author, date and standing from the elements around its body."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from turbohtml import Document, Element, Node, Text

from nearfar.documents.html.threads.post import MAX_NAME_CHARS, Sight, iso_date, lineage, names_of, select_in

# /u/ann, /members/ann.12/, member.php?u=12, user?id=ann, index.php?action=profile;u=12
PROFILE_ADDRESS = re.compile(
    r"(?:^|/)(?:u|users?|members?|profiles?|people|person|authors?|benutzer|mitglied(?:er)?|profil)(?:/[^/?#]|\.(?:php|aspx?)|\?)"
    r"|[?&;]\w+=(?:view)?profile|[?&;](?:showuser|\w*profile)=|/~\w|/(?:member|user|profile)[-_]\w*\d",
    re.IGNORECASE,
)
_NAMED = (
    "[itemprop~=author], [itemprop~=creator], [rel~=author], [data-hovercard-type=user], [class*=author i], "
    "[class*=user i], [class*=poster i], [class*=name i], [class*=creator i], [class*=nick i], .fn"
)
_SURE_MARKS = (
    "[class*=uthor], [class*=ser], [class*=poster], [itemprop=author], "
    'a:is([href*=user], [href*=ember], [href*=rofil], [href*="/u/"], [href*=people])'
)
# "username", "comment-author", "ActivityHeader-module__AuthorLink--c3", "hnuser"
_AUTHOR_CLASS = re.compile(
    r"author|user-?_?(?:name|link)|(?:hn|comment-)user|nick|creator|poster(?!ror)|(?<!\S)fn(?!\S)"
)
_VAGUE_CLASS = re.compile(r"(?<![a-z])(?:user|name)(?![a-z])|(?:display|member|screen)name")
# Someone else, or something else about the author: "last-edited-by", "quote-author", "author-rank"
_OTHER_PERSON = re.compile(r"edit(?:ed|or|by|info|mess|line)|lastedit|quote|mention|like[rsd]|reaction|thank|reply-?to")
_NOT_A_NAME = re.compile(r"title|rank|badge|flair|avatar|association|role|count|label|status|location|signature|sig\b")
_EDITED = re.compile(r"(?i)\W*(?:last )?(?:edit(?:ed)?\b|modified|zuletzt (?:bearbeitet|geändert))")
_NO_AUTHOR = re.compile(
    r"(?i)[\W\d]*|.|(?:view )?profile|author|op|by|posted by|from:?|reply|quote|report|pm|posts:?.*"
)
_BY = re.compile(r"(?i)(?:(?:posted|written) )?(?:by|from|von|author):? +")

_DATED = (
    "time, relative-time, [datetime], [itemprop^=date], [class*=date i][title], [class*=time i][title], .age[title]"
)
_MONTH = (
    r"(?i:jan|ene|gen|f[eé][bv]|m[aä]r|a[pvb]r|ma[yig]|ju[nil]|a[uo][gû]|ago|se[pt]|o[ckt]t|nov|d[eéi][cz])"
    r"[^\W\d]{0,7}\.?"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm]\b)?"
# "2025-06-01", "1.6.2025", "Jun 1st, 2025", "1 June '25", "3 hours ago" or "Today", and perhaps a time of day
_DATE = re.compile(
    rf"(?<![\w.:/-])(?:\d{{4}}-\d\d-\d\d|\d\d?[./-](?:\d\d?|{_MONTH})[./-](?:\d{{4}}|\d\d)(?![\d.])"
    rf"|(?:{_MONTH} \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th|\.)? {_MONTH}),? (?:(?:19|20)\d\d|'\d\d)\b"
    r"|(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6} \d\d?(?: [\d:]{8}(?: [A-Z]{3,5})? \d{4})?(?![\d:])"
    rf"|\d\d?(?:st|nd|rd|th) {_MONTH}"
    r"|(?:\d+|an?) (?:second|minute|hour|day|week|month|year)s? ago|vor \d+ \w+"
    r"|(?:Today|Yesterday|Heute|Gestern)(?=\D{1, 4}\d\d?:)"
    rf")(?P<clock>(?:,| at| um| -)? {_CLOCK})?"
)
_NOT_POSTED = re.compile(
    r"(?i)(?:join|regist|since|seit|edit|modif|updat|seen|active|visit|bearbeit|anmeld)[^\d]{0,25}\Z"
)

_SCORED = "[itemprop=upvoteCount], [class*=score i], [class*=vote-count], [class*=votecount i], .points, .votes"
_NOT_SCORE = re.compile(r"reputation|karma|user|author|member|likes|profile")
_SCORE = re.compile(r"(?i)(?:score:? )?([-−+]?\d[\d,.]{0,8}k?)(?: (?:points?|votes?))?")
_ACCEPTED = re.compile(
    r"(?<![a-z])(?:accepted-?_?(?:answer|solution)|is-?_?(?:accepted|solution)|best-?_?answer|-solution)"
)
_ACCEPTED_LABEL = re.compile(
    r"(?i)\W*(?:accepted(?: answer| solution)?|marked as (?:the )?answer|best answer|solution)"
)
_DIGIT = re.compile(r"\d")
_MAX_DATE_LINE_CHARS = 70
_WORD = re.compile(r"[^\W\d]{2,}")
_MAX_BYLINE_WORDS = 6
_MAX_CANDIDATES = 40


def author_rank(element: Element, sight: Sight, least: int = 1) -> int:
    """Rate how surely an element names the author of the post around it, up to 3. Below `least`, return 0."""
    classes = (element.attr("class") or "")[:300].lower()
    is_profile = element.tag == "a" and PROFILE_ADDRESS.search((element.attr("href") or "")[:300])
    if (element.attr("itemprop") or "") in ("author", "creator"):
        rank = 3
    elif _NOT_A_NAME.search(classes) and not is_profile:
        return 0
    elif is_profile or element.attr("rel") == "author" or element.attr("data-hovercard-type") == "user":
        rank = 2
    else:
        is_named = _AUTHOR_CLASS.search(classes) or (element.tag == "a" and "user" in classes.split())
        rank = 2 if is_named else 1 if _VAGUE_CLASS.search(classes) else 0
    if rank < least or not sight.sees(element) or not name_in(element, sight):
        return 0
    beside = (*islice(element.previous_siblings, 1), *islice(element.next_siblings, 1))
    if element.text.startswith("@") and any(type(each) is Text and each.data.strip() for each in beside):
        return 0
    for level, holder in enumerate(lineage(element, 3)):
        if holder.tag in ("blockquote", "cite") or _OTHER_PERSON.search((holder.attr("class") or "")[:300].lower()):
            return 0
        if level and len(holder) < 12 and _EDITED.match(next(sight.words(holder), "")):
            return 0
    return rank


def author_marks(nodes: Sequence[Node], *, is_sure: bool = False) -> Iterator[Element]:
    """Yield the elements that may name an author."""
    return select_in(nodes, _SURE_MARKS if is_sure else f"{_NAMED}, a[href]")


def date_marks(root: Element, sight: Sight) -> Iterator[Element]:
    """Yield the small elements that hold the date of a post."""
    for node in root.descendants:
        if type(node) is Text and 7 < len(node.data) < 300 and _DIGIT.search(node.data) and _DATE.search(node.data):
            parent = node.parent
            if type(parent) is Element and len(parent) < 12 and not parent.closest("pre, code, blockquote, cite"):
                is_other = any(_OTHER_PERSON.search(names_of(each)) for each in lineage(parent, 2))
                if not is_other and len(label := sight.label(parent)) <= _MAX_DATE_LINE_CHARS:
                    yield from [parent] if not _EDITED.match(label) and sight.sees(parent) else ()


def has_several_authors(tree: Document) -> bool:
    """Check quickly for like marks with different names in them, without which no page is a conversation."""
    names: dict[tuple[str, str], set[str]] = {}
    for mark in islice(tree.select(_SURE_MARKS), 10 * _MAX_CANDIDATES):
        classes = mark.attr("class")
        is_named = classes and (_AUTHOR_CLASS.search(lowered := classes[:300].lower()) or "user" in lowered.split())
        if is_named or mark.attr("itemprop") or PROFILE_ADDRESS.search((mark.attr("href") or "")[:300]):
            kind = names.setdefault((mark.tag, (classes or "").strip().partition(" ")[0]), set())
            kind.update(islice(mark.stripped_strings, 1))
            if len(kind) > 1:
                return True
    return False


def name_in(element: Element, sight: Sight) -> str:
    """Return the name in an author's mark: that of a part that is set apart, or else its first words."""
    parts = element.select("[itemprop=name]")[:1] + element.select("a, b, strong")[:3] if len(element) < 20 else []
    for part in (*parts, element):
        pieces = (each[by.end() :] if (by := _BY.match(each)) else each for each in sight.words(part))
        name = next((each for each in islice(pieces, 4) if not _NO_AUTHOR.fullmatch(each)), "")
        if name and len(name) <= MAX_NAME_CHARS and not _DATE.search(name) and sight.sees(part):
            return name.removeprefix("@")
    return ""


def is_in_sentence(mark: Element) -> bool:
    """Check whether a name or a date has more words beside it than a byline would."""
    beside = (*islice(mark.previous_siblings, 4), *islice(mark.next_siblings, 4))
    text = " ".join(each.data[:300] for each in beside if type(each) is Text)
    return len(_WORD.findall(_DATE.sub("", text))) > _MAX_BYLINE_WORDS


def author_of(around: Sequence[Node], sight: Sight) -> str:
    """Return the name in the surest mark, and of several such in the innermost of the first."""
    best, best_rank = None, 0
    for mark in islice(author_marks(around), 5 * _MAX_CANDIDATES):
        rank = author_rank(mark, sight, min(2, best_rank + 1))
        if rank > best_rank or (
            rank > 1 and best and best in islice(mark.ancestors, 6) and best.tag != "a" and best_rank < 3
        ):
            best, best_rank = mark, rank
    return name_in(best, sight) if best else ""


def labelled_author(around: Sequence[Node], sight: Sight) -> str:
    """Return the name after "From:" or "by"."""
    pieces = [each for node in around[:_MAX_CANDIDATES] for each in sight.words(node)]
    for piece, following in zip(pieces, [*pieces[1:], ""], strict=False):
        if found := _BY.match(f"{piece} {following.lstrip(': ')}"):
            name = re.split(r" [<(»|]| on | at ", piece[found.end() :] or following.lstrip(": "))[0]
            if 0 < len(name) <= MAX_NAME_CHARS:
                return name
    return ""


def may_be_name(text: str) -> bool:
    is_short = len(text) <= MAX_NAME_CHARS // 2 and text.count(" ") < 4 and ":" not in text
    return is_short and not (_NO_AUTHOR.fullmatch(text) or _DATE.search(text) or text[0] in "#0123456789")


def date_of(around: Sequence[Node], sight: Sight) -> str:
    """Return the day in the markup as `2025-06-01`, or else the date as the page writes it."""
    for mark in islice(select_in(around, _DATED), _MAX_CANDIDATES):
        values = (mark.attr("datetime"), mark.attr("content"), mark.attr("title"))
        if (day := next(filter(None, map(iso_date, values)), "")) and mark.attr("itemprop") != "dateModified":
            before = "".join(each.text for each in islice(mark.previous_siblings, 2))
            names = " ".join(map(names_of, lineage(mark, 2)))
            is_edit = any(_EDITED.match(next(sight.words(each), "")) for each in lineage(mark, 1))
            if not (is_edit or _NOT_POSTED.search(before[-60:]) or _OTHER_PERSON.search(names) or "join" in names):
                return day
    text = " ".join(sight.label(node) for node in around[:_MAX_CANDIDATES])
    dates = [
        each for each in _DATE.finditer(text) if not _NOT_POSTED.search(text, max(0, each.start() - 40), each.start())
    ]
    return max(dates, key=lambda each: bool(each["clock"]))[0] if dates else ""


def score_of(around: Sequence[Node], holders: Sequence[Element], sight: Sight) -> str:
    for mark in islice(select_in(around, _SCORED), _MAX_CANDIDATES):
        names = " ".join((each.attr("class") or "")[:300].lower() for each in lineage(mark, 1))
        shown = mark.attr("content") or (sight.label(mark) if sight.sees(mark) else "")
        if not _NOT_SCORE.search(names) and (found := _SCORE.fullmatch(shown)):
            return f"score {found[1].replace('−', '-')}"
    if found := next(filter(None, (_SCORE.fullmatch(each.attr("data-score") or "") for each in holders)), None):
        return f"score {found[1]}"
    for mark in select_in(around, "[itemprop=userInteractionCount]"):
        count = mark.attr("content") or ""
        if count.isdecimal() and count != "0" and len(count) < 9 and mark.parent and "LikeAction" in mark.parent.html:
            return f"{count} like{'s' * (count != '1')}"
    return ""


def is_accepted(around: Sequence[Node], holders: Sequence[Element], sight: Sight) -> bool:
    for holder in holders:
        names = f"{holder.attr('itemprop') or ''} {holder.attr('class') or ''}"[:500].lower()
        if _ACCEPTED.search(names) or "accepted" in names.split():
            return True
    marks = select_in(around, "[class*=accepted i], [class*=solution i], [class*=answer i]")
    return any(
        sight.sees(each) and each.tag not in ("a", "button") and _ACCEPTED_LABEL.fullmatch(sight.label(each))
        for each in islice(marks, _MAX_CANDIDATES)
    )
