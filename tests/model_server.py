"""A scripted model on loopback: Anthropic's Messages, OpenAI's Responses and chat completions, and Gemini's API."""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class Say(NamedTuple):
    text: str
    stop: str = "end_turn"


class Call(NamedTuple):
    tool: str
    input: Any


class Raw(NamedTuple):
    """An HTTP answer as it stands."""

    status: int
    body: str
    content_type: str = "application/json"


def events(*found, **more):
    return Say(json.dumps({"events": found, **more}))


def error(status, kind, message):
    return Raw(status, json.dumps({"type": "error", "error": {"type": kind, "message": message}}))


def _strings(value):
    if isinstance(value, dict):
        value = [inner for key, inner in value.items() if key != "type"]
    if isinstance(value, list):
        return [text for inner in value for text in _strings(inner)]
    return [value] if isinstance(value, str) else []


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """Everything that the model is told."""
        return "\n".join(_strings(self.body))

    @property
    def prompt(self):
        return "\n".join(_strings(self.body["messages"][0]["content"]))

    @property
    def result(self):
        """What the latest tool call gave."""
        if "input" in self.body:
            results = [item["output"] for item in self.body["input"] if "output" in item]
        elif "contents" in self.body:
            parts = [part for message in self.body["contents"] for part in message["parts"]]
            results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
        else:
            blocks = [block for message in self.body["messages"] for block in message["content"]]
            results = [block["content"] for block in blocks if isinstance(block, dict) and "tool_use_id" in block]
        return "\n".join(_strings(results[-1]))


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.failures = [], []
        self.answer(Say("Done."))

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        if self.failures:
            raise self.failures[0]

    def answer(self, *replies):
        """These replies in turn, and the last one from then on."""
        left = list(replies)
        self.respond = lambda request: left.pop(0) if len(left) > 1 else left[0]

    def follow(self, script):
        """`script` is a generator that yields replies and is sent the request that follows each."""
        started = []

        def respond(request):
            # A client also asks for titles and the like: without tools or, in Codex, with a schema for the answer.
            if "input" in request.body:
                is_aside = "format" in request.body.get("text", {})
            else:
                is_aside = not request.body.get("tools")
            if is_aside:
                return Say("Done.")
            try:
                return script.send(request if started else started.append(True))
            except StopIteration:
                return Say("Done.")
            except Exception as failure:
                self.failures.append(failure)
                return Say("The script failed.")

        self.respond = respond


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path.partition("?")[0], {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        encode = _ROUTES.get(re.split("[/:]", request.path)[-1])
        reply = self.server.respond(request) if encode else error(404, "not_found_error", "No such route")
        if not isinstance(reply, Raw):
            reply = encode(reply, body)
        data = reply.body.encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _message(reply, body):
    usage = {"input_tokens": 1200, "output_tokens": 34}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": body["model"]}
    if isinstance(reply, Call):
        stop = "tool_use"
        block = {"type": stop, "id": f"toolu_{uuid.uuid4().hex}", "name": reply.tool, "input": reply.input}
        opening, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(reply.input)}
    else:
        stop, block = reply.stop, {"type": "text", "text": reply.text}
        opening, delta = block | {"text": ""}, {"type": "text_delta", "text": reply.text}
    if not body.get("stream"):
        return Raw(200, json.dumps(message | {"content": [block], "stop_reason": stop, "usage": usage}))
    return event_stream(
        message_start={"message": message | {"content": [], "usage": usage}},
        content_block_start={"index": 0, "content_block": opening},
        content_block_delta={"index": 0, "delta": delta},
        content_block_stop={"index": 0},
        message_delta={"delta": {"stop_reason": stop}, "usage": usage},
        message_stop={},
    )


def _response(reply, body):
    name = uuid.uuid4().hex
    if isinstance(reply, Call):
        item = {"type": "custom_tool_call", "call_id": name, "name": reply.tool, "input": reply.input}
    else:
        content = [{"type": "output_text", "text": reply.text}]
        item = {"type": "message", "id": name, "role": "assistant", "content": content}
    response = {"id": name, "usage": {"input_tokens": 1200, "output_tokens": 34, "total_tokens": 1234}}
    return event_stream(**{"response.output_item.done": {"item": item}, "response.completed": {"response": response}})


def _chat_completion(reply, body):
    stop = "stop" if reply.stop == "end_turn" else reply.stop
    choice = {"index": 0, "message": {"role": "assistant", "content": reply.text}, "finish_reason": stop}
    usage = {"prompt_tokens": len(json.dumps(body["messages"])) // 4, "completion_tokens": 34}
    return Raw(200, json.dumps({"object": "chat.completion", "choices": [choice], "usage": usage}))


def _gemini_content(reply, body):
    if isinstance(reply, Call):
        part = {"functionCall": {"name": reply.tool, "args": reply.input}}
    else:
        part = {"text": reply.text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1200, "candidatesTokenCount": 34, "totalTokenCount": 1234}
    return Raw(200, f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n", "text/event-stream")


def event_stream(**parts):
    lines = (f"event: {kind}\ndata: {json.dumps({'type': kind, **part})}\n\n" for kind, part in parts.items())
    return Raw(200, "".join(lines), "text/event-stream")


_ROUTES = {
    "messages": _message,
    "responses": _response,
    "completions": _chat_completion,
    "streamGenerateContent": _gemini_content,
}
