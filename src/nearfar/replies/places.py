"""Replies about places beyond the roots: the list of a kind's places, and a reply with its provenance."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from nearfar.errors import ToolError
from nearfar.places.visit import ListedPlace, PlaceListing, Provenance
from nearfar.replies import Reply, StyledText, plain, with_notices
from nearfar.replies.paging import Paging, fitting
from nearfar.settings import Settings
from nearfar.text.printable import printable
from nearfar.text.untrusted import mark_untrusted, marks_for

_NARROWING = "Narrow the path or any pattern, or try again."


class PlaceList(NamedTuple):
    listing: PlaceListing
    entries: Sequence[ListedPlace]
    paging: Paging

    @property
    def found(self) -> bool:
        return bool(self.entries)

    def data(self) -> dict[str, Any]:
        entries = [dict(each.data) for each in self.entries]
        return {"entries": entries, "total": self.paging.total, "next_offset": self.paging.next_offset}

    def render(self) -> StyledText:
        return with_notices(map(_show, self.entries), self.paging.notice(self.listing.noun), *self.listing.notices)


class PlacedReply(NamedTuple):
    """A tool's reply, with the versions that it is of, what it may lack, and the marks around untrusted text."""

    reply: Reply
    provenance: Provenance
    notes: Sequence[str]
    """The call's notes. They can name a remote repository's files, and so must stand between the marks too."""

    @property
    def found(self) -> bool:
        return self.reply.found

    def data(self) -> dict[str, Any]:
        data, provenance = self.reply.data(), self.provenance
        # The tool saw only the files that were supplied, and so cannot know what is missing.
        for key, count in (
            ("large_files_skipped", provenance.large_files),
            ("documents_skipped", provenance.documents),
        ):
            data |= {key: data[key] + count} if key in data else {}
        data |= {"total_is_exact": False, "incomplete": list(provenance.gaps)} if provenance.gaps else {}
        places = [
            {"path": each.path, "version": each.number} | ({"synced_at": each.synced_at} if each.synced_at else {})
            for each in provenance.versions
        ]
        return data | {"places": places}

    def render(self) -> StyledText:
        text, provenance = self.reply.render(), self.provenance
        gap = "\n" if text and text[-1][0] and text[-1][1] == "notice" else "\n\n"
        incomplete = (
            f"{_incomplete(provenance.gaps)} Any total is a lower bound. {_NARROWING}" if provenance.gaps else ""
        )
        notices = filter(None, [*self.notes, provenance.too_wide, incomplete, *provenance.notices])
        text = [*text, (gap + "\n".join(notices), "notice")]
        if not provenance.is_untrusted:
            return text
        opening, closing = marks_for(printable(plain(text)))
        return [(f"{opening}\n\n", "notice"), *text, (f"\n\n{closing}", "notice")]


def list_places(listing: PlaceListing, offset: int, limit: int, settings: Settings, first_offset: int = 0) -> PlaceList:
    skipped = max(0, offset - first_offset)
    page = fitting(listing.entries[skipped : skipped + limit], _show, settings)
    return PlaceList(listing, page, Paging(skipped, len(page), len(listing.entries), first_offset))


def placed_reply(reply: Reply, provenance: Provenance, notes: Sequence[str]) -> PlacedReply:
    """Add provenance to a reply. Raises ToolError instead of "no matches", if not everything was looked at."""
    if provenance.gaps and not reply.found and not reply.data().get("total"):
        said = [
            "Nothing was found, but not everything was looked at.",
            provenance.too_wide,
            _incomplete(provenance.gaps),
        ]
        raise ToolError(" ".join(filter(None, [*said, _NARROWING])), {"incomplete": list(provenance.gaps)})
    return PlacedReply(reply, provenance, notes)


def placed_error(error: ToolError, provenance: Provenance) -> ToolError:
    unsaid = [gap for gap in provenance.gaps if gap not in error.data.get("incomplete", ())]
    message = " ".join(filter(None, [str(error), _incomplete(unsaid), *provenance.notices]))
    return ToolError(mark_untrusted(message) if provenance.is_untrusted else message, error.data)


def _incomplete(gaps: Sequence[str]) -> str:
    return f"Incomplete: {'; '.join(gaps)}." if gaps else ""


def _show(listed: ListedPlace) -> StyledText:
    version, about = (each and f" {each}" for each in (listed.version, listed.about))
    return [(listed.label, "folder"), (version, "number"), (about, "")]
