"""A plain tool loop on OpenAI's Responses API. Set OPENAI_API_KEY and OPENAI_MODEL, then:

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
    items = [{"role": "user", "content": question}]
    async with AsyncOpenAI() as client, nearfar.Toolkit(".", approve=ask_user) as toolkit:
        for _ in range(MAX_ROUNDS):
            response = await client.responses.create(
                model=os.environ["OPENAI_MODEL"], input=items, tools=toolkit.definitions("openai-responses")
            )
            calls = [item for item in response.output if item.type == "function_call"]
            if not calls:
                return response.output_text
            items += response.output  # All of it: a reasoning model needs its reasoning back with the results.
            for call in calls:
                result = await toolkit.call(call.name, call.arguments)
                items.append({"type": "function_call_output", "call_id": call.call_id, "output": result.text})
    raise SystemExit(f"No answer after {MAX_ROUNDS} rounds of tools.")


if __name__ == "__main__":
    if len(sys.argv) != 2 or "OPENAI_MODEL" not in os.environ:
        sys.exit(__doc__)
    print(asyncio.run(answer(sys.argv[1])))
