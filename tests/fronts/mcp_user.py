"""The person behind an MCP client."""

from mcp import types


class User:
    """An elicitation callback that gives these answers in turn, and keeps the questions."""

    def __init__(self, *actions):
        self._actions = list(actions)
        self.questions = []
        self.forms = []

    async def __call__(self, _context, params):
        self.questions.append(params.message)
        self.forms.append(params.requested_schema)
        action = self._actions.pop(0)
        return types.ElicitResult(action=action) if isinstance(action, str) else action


def choosing(choice):
    return types.ElicitResult(action="accept", content={"allow": choice})


def text_of(result):
    [block] = result.content
    return block.text
