"""Making a conversation's history shorter, in ways that keep each tool call beside its reply."""

from dataclasses import replace

from pydantic_ai import ModelMessage, ModelRequest, ToolReturnPart

_DROPPED = "(This result was dropped to fit the context. If you need it, call the tool again and ask for less.)"


def without_oldest_results(messages: list[ModelMessage]) -> list[ModelMessage] | None:
    """A copy that lacks at least half of the text of tool results, oldest first. None if there is none to drop."""
    sizes = {
        id(part): size
        for message in messages
        for part in message.parts
        if isinstance(part, ToolReturnPart) and (size := len(str(part.content))) > len(_DROPPED)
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
