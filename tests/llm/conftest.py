import json

import pytest


def as_call(tool, **arguments):
    return json.dumps({"tool": tool, "arguments": arguments})


@pytest.fixture(params=["native", "schema"])
def adding_server(request, model_server):
    """Calls `add`, then answers with its result."""

    def answer(body):
        result = body["messages"][-1]["content"].split("\n")[1]
        if request.param == "schema":
            if "tools" in body:
                return 400, {"error": {"message": "olmo2:1b does not support tools"}}
            step = as_call("finish", v=int(result)) if result.isdigit() else as_call("add", a=5)
            return model_server.chat(step)
        if result.isdigit():
            return model_server.chat(f'{{"v": {result}}}')
        call = {"id": "x1", "function": {"name": "add", "arguments": '{"a": 5}'}}
        return model_server.chat(None, "tool_calls", tool_calls=[call])

    model_server.answer = answer
    return model_server
