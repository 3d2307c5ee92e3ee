"""Making a conversation's history shorter, in ways that keep each tool call beside its reply."""

from copy import deepcopy
from dataclasses import replace

from pydantic_ai import ModelMessage, ModelRequest, ToolReturnPart

MAX_REPLIES_WITH_IMAGES = 10

_DROPPED = "(This result was dropped to fit the context. If you need it, call the tool again and ask for less.)"
_IMAGE_DROPPED = "(The image is no longer in the conversation. If you need it, call the tool again.)"
_IMAGE_REFUSED = "(The provider refused the image, so you cannot see it. Tell the user, and do not ask for it again.)"
_IMAGE_CHARS = 10_000
"""The length of text that takes about as much of the context as an image does."""


def text_of(reply: ToolReturnPart) -> str:
    """Return a reply's text, with a note that its images were dropped if it has any."""
    return f"{reply.content[0]}\n{_IMAGE_DROPPED}" if isinstance(reply.content, list) else str(reply.content)


def replies_with_images(messages: list[ModelMessage]) -> list[ToolReturnPart]:
    return [part for each in messages for part in each.parts if isinstance(part, ToolReturnPart) and part.files]


def drop_old_images(messages: list[ModelMessage]) -> None:
    """Drop the images of old replies, never the latest round's. Each request resends them, and its size is limited."""
    for reply in replies_with_images(messages[:-1])[:-MAX_REPLIES_WITH_IMAGES]:
        reply.content = text_of(reply)


def without_images(messages: list[ModelMessage]) -> list[ModelMessage] | None:
    """Return a copy without images, for a model that cannot see them, or None if there are none."""
    if not replies_with_images(messages):
        return None
    copies = deepcopy(messages)
    for reply in replies_with_images(copies):
        reply.content = text_of(reply).replace(_IMAGE_DROPPED, _IMAGE_REFUSED)
    return copies


def without_oldest_results(messages: list[ModelMessage]) -> list[ModelMessage] | None:
    """Return a copy with at least half of the tool results' text dropped, oldest first, or None if none can be."""
    sizes = {
        id(part): size
        for message in messages
        for part in message.parts
        if isinstance(part, ToolReturnPart)
        and (size := len(text_of(part)) + _IMAGE_CHARS * len(part.files)) > len(_DROPPED)
    }
    if not sizes:
        return None
    to_drop = sum(sizes.values()) / 2
    shorter: list[ModelMessage] = []
    for message in messages:
        if isinstance(message, ModelRequest):
            message = replace(message, parts=(parts := list(message.parts)))
            for index, part in enumerate(parts):
                if isinstance(part, ToolReturnPart) and id(part) in sizes and to_drop > 0:
                    parts[index] = ToolReturnPart(part.tool_name, _DROPPED, part.tool_call_id)
                    to_drop -= sizes[id(part)]
        shorter.append(message)
    return shorter


def without_oldest_turns(messages: list[ModelMessage]) -> tuple[list[ModelMessage], int]:
    """Return the newer half of the turns, and the number of turns left out."""
    starts = [index for index, message in enumerate(messages) if message.parts[0].part_kind == "user-prompt"]
    forgotten = (len(starts) + 1) // 2
    return messages[[*starts, len(messages)][forgotten] :], forgotten
