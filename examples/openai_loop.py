"""A plain tool loop on the OpenAI SDK. Set OPENAI_API_KEY and OPENAI_MODEL, then:

python examples/openai_loop.py "Where are redirects handled?"
"""

import asyncio
import os
import sys

from openai import AsyncOpenAI

import nearfar

MAX_ROUNDS = 30


async def ask_user(request: nearfar.ApprovalRequest) -> bool:
    if not sys.stdin.isatty():
        raise nearfar.NobodyToAsk
    return (await asyncio.to_thread(input, f"{request.question} [y/N] ")).strip().lower() == "y"


async def answer(question: str) -> str:
    messages = [{"role": "user", "content": question}]
    async with AsyncOpenAI() as client, nearfar.Toolkit(".", approve=ask_user) as toolkit:
        for _ in range(MAX_ROUNDS):
            completion = await client.chat.completions.create(
                model=os.environ["OPENAI_MODEL"], messages=messages, tools=toolkit.definitions("openai")
            )
            message = completion.choices[0].message
            if not message.tool_calls:
                return message.content
            messages.append(message)
            for call in message.tool_calls:
                result = await toolkit.call(call.function.name, call.function.arguments)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result.text})
    raise SystemExit(f"No answer after {MAX_ROUNDS} rounds of tools.")


if __name__ == "__main__":
    if len(sys.argv) != 2 or "OPENAI_MODEL" not in os.environ:
        sys.exit(__doc__)
    print(asyncio.run(answer(sys.argv[1])))
