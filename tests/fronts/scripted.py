"""A model on loopback that follows a script, and speaks OpenAI's two APIs and Anthropic's."""

import itertools
import json

from loopback import Reply, json_reply


def call(name, **arguments):
    return (name, json.dumps(arguments))


def failure(status, message, **fields):
    # The header spares the tests the SDK's pauses between retries.
    return json_reply({"error": {"message": message, **fields}}, status, {"x-should-retry": "false"})


class ScriptedModel:
    """Each step answers one request: a text, a list of texts and calls, a Reply, or a function that gives one."""

    def __init__(self, site):
        self.site = site
        self.steps = []
        self._numbers = itertools.count()
        site.routes["/v1/chat/completions"] = lambda request: self._answer(request, _openai)
        site.routes["/v1/responses"] = lambda request: self._answer(request, _responses)
        site.routes["/v1/messages"] = lambda request: self._answer(request, _anthropic)
        self.variables = {
            "OPENAI_BASE_URL": site.url("/v1"),
            "OPENAI_API_KEY": "sk-scripted-0123456789",
            "OPENAI_MODEL": "scripted",
            "OLLAMA_BASE_URL": site.url("/v1"),
            "ANTHROPIC_BASE_URL": site.origin,
            "ANTHROPIC_API_KEY": "sk-scripted-9876543210",
            "ANTHROPIC_MODEL": "scripted",
        }

    def will(self, *steps):
        self.steps += steps

    @property
    def requests(self):
        return [request.json for request in self.site.requests]

    def said_by(self, role, request=-1):
        return [message["content"] for message in self.requests[request]["messages"] if message["role"] == role]

    def tools_offered(self, request=-1):
        return [tool["function"]["name"] for tool in self.requests[request].get("tools", [])]

    def _answer(self, request, dialect):
        step = self.steps.pop(0) if self.steps else failure(500, "The script has ended.")
        step = step(request) if callable(step) else step
        if isinstance(step, Reply):
            return step
        parts = [step] if isinstance(step, str) else step
        text = "".join(part for part in parts if isinstance(part, str))
        calls = [(f"call_{next(self._numbers)}", *part) for part in parts if isinstance(part, tuple)]
        return dialect(text, calls, request.json.get("stream"))


def chunk(delta, finish_reason=None, **fields):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    body = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "scripted", "choices": choices}
    return f"data: {json.dumps(body | fields)}\n\n".encode()


def stream(chunks):
    return Reply(chunks, "text/event-stream")


def _openai(text, calls, streaming):
    tool_calls = [
        {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for index, (id, name, arguments) in enumerate(calls)
    ]
    finish, usage = (
        "tool_calls" if calls else "stop",
        {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107},
    )
    if streaming:
        deltas = [{"content": text[at : at + 5]} for at in range(0, len(text), 5)]
        deltas += [{"tool_calls": [each]} for each in tool_calls]
        return stream([*map(chunk, deltas), chunk({}, finish, usage=usage), b"data: [DONE]\n\n"])
    message = {"role": "assistant", "content": text or None, "tool_calls": tool_calls or None}
    choices = [{"index": 0, "message": message, "finish_reason": finish}]
    return json_reply(
        {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted", "choices": choices, "usage": usage}
    )


def _responses(text, calls, streaming):
    number = calls[0][0] if calls else "last"
    items = [{"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "sealed-thoughts"}]
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        items.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    items += [
        {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": arguments}
        for id, name, arguments in calls
    ]
    started = {"id": "1", "object": "response", "created_at": 1, "model": "scripted", "status": "in_progress"}
    usage = {"input_tokens": 100, "output_tokens": 7, "total_tokens": 107}
    finished = started | {"status": "completed", "output": items, "usage": usage}
    if not streaming:
        return json_reply(finished)
    events = [{"type": "response.created", "response": started | {"output": []}}]
    for index, item in enumerate(items):
        at, is_text = {"output_index": index}, item["type"] == "message"
        events.append({"type": "response.output_item.added", "item": item | {"content": []} if is_text else item} | at)
        if is_text:
            delta = {"item_id": item["id"], "content_index": 0, "delta": text}
            events.append({"type": "response.output_text.delta"} | delta | at)
        events.append({"type": "response.output_item.done", "item": item} | at)
    return _named_events([*events, {"type": "response.completed", "response": finished}])


def _anthropic(text, calls, streaming):
    blocks = [{"type": "text", "text": text}] if text else []
    blocks += [{"type": "tool_use", "id": id, "name": name, "input": json.loads(given)} for id, name, given in calls]
    ending, usage = {"stop_reason": "tool_use" if calls else "end_turn"}, {"input_tokens": 100, "output_tokens": 7}
    message = {"id": "1", "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    if not streaming:
        return json_reply(message | ending | {"content": blocks})
    events = [{"type": "message_start", "message": message}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": text}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [{"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
    return _named_events(events)


def _named_events(events):
    return stream([f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in events])
