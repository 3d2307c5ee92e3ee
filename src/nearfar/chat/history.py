"""Making a conversation's history shorter, in ways that keep each tool call beside its reply."""

from copy import deepcopy
from dataclasses import replace

from pydantic_ai import ModelMessage, ModelRequest, ToolReturnPart

MAX_REPLIES_WITH_IMAGES = 10

_DROPPED = "(This result was dropped to fit the context. If you need it, call the tool again and ask for less.)"
_IMAGE_DROPPED = "(The image is no longer in the conversation. If you need it, call the tool again.)"
_IMAGE_REFUSED = "(The provider refused the image, so you cannot see it. Tell the user, and do not ask for it again.)"
_IMAGE_CHARS = 10_000
"""Text that takes about as much of the context as an image does."""


def text_of(reply: ToolReturnPart) -> str:
    """A reply with images is a list that starts with its text."""
    return f"{reply.content[0]}\n{_IMAGE_DROPPED}" if isinstance(reply.content, list) else str(reply.content)


def replies_with_images(messages: list[ModelMessage]) -> list[ToolReturnPart]:
    return [part for each in messages for part in each.parts if isinstance(part, ToolReturnPart) and part.files]


def drop_old_images(messages: list[ModelMessage]) -> None:
    """Each request carries all images again, and providers limit its size. The latest round's always stay."""
    for reply in replies_with_images(messages[:-1])[:-MAX_REPLIES_WITH_IMAGES]:
        reply.content = text_of(reply)


def without_images(messages: list[ModelMessage]) -> list[ModelMessage] | None:
    """A copy for a model that cannot see. None if there is no image."""
    if not replies_with_images(messages):
        return None
    copies = deepcopy(messages)
    for reply in replies_with_images(copies):
        reply.content = text_of(reply).replace(_IMAGE_DROPPED, _IMAGE_REFUSED)
    return copies


def without_oldest_results(messages: list[ModelMessage]) -> list[ModelMessage] | None:
    """A copy that lacks at least half of the text of tool results, oldest first. None if there is none to drop."""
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
    """The newer half of the turns, and the number left out."""
    starts = [index for index, message in enumerate(messages) if message.parts[0].part_kind == "user-prompt"]
    forgotten = (len(starts) + 1) // 2
    return messages[[*starts, len(messages)][forgotten] :], forgotten
