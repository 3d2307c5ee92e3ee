"""A plain tool loop on the Anthropic SDK. Set ANTHROPIC_API_KEY and ANTHROPIC_MODEL, then:

python examples/anthropic_loop.py "Where are redirects handled?"
"""

import asyncio
import os
import sys

from anthropic import AsyncAnthropic

import nearfar

MAX_ROUNDS = 30


async def ask_user(request: nearfar.ApprovalRequest) -> bool:
    if not sys.stdin.isatty():
        raise nearfar.NobodyToAsk
    return (await asyncio.to_thread(input, f"{request.question} [y/N] ")).strip().lower() == "y"


async def answer(question: str) -> str:
    messages = [{"role": "user", "content": question}]
    async with AsyncAnthropic() as client, nearfar.Toolkit(".", approve=ask_user) as toolkit:
        for _ in range(MAX_ROUNDS):
            message = await client.messages.create(
                model=os.environ["ANTHROPIC_MODEL"],
                max_tokens=4096,
                messages=messages,
                tools=toolkit.definitions("anthropic"),
            )
            calls = [block for block in message.content if block.type == "tool_use"]
            if not calls:
                return "".join(block.text for block in message.content if block.type == "text")
            replies = []
            for call in calls:
                result = await toolkit.call(call.name, call.input)
                replies.append(
                    {"type": "tool_result", "tool_use_id": call.id, "content": result.text, "is_error": not result.ok}
                )
            messages += [{"role": "assistant", "content": message.content}, {"role": "user", "content": replies}]
    raise SystemExit(f"No answer after {MAX_ROUNDS} rounds of tools.")


if __name__ == "__main__":
    if len(sys.argv) != 2 or "ANTHROPIC_MODEL" not in os.environ:
        sys.exit(__doc__)
    print(asyncio.run(answer(sys.argv[1])))
