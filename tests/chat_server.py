"""A chat server on loopback that plays Kuhn poker with a known strategy."""

import json
import math
import random
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BETS = 0.2, 0.5, 0.9  # by card


class ChatServer(ThreadingHTTPServer):
    """`reply(messages)` may take the strategy's place. `refusal()` gives a status, or 0."""

    request_queue_size = 256

    def __init__(self, logprobs=True, seconds=0.0, outside=0.0, reply=None, refusal=lambda: 0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.logprobs, self.seconds, self.outside = logprobs, seconds, outside
        self.reply, self.refusal, self.rng = reply, refusal, random.Random(0)
        self.answered, self.waiting, self.most_waiting = [], set(), 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        pass  # a client was killed

    def spec(self, more=""):
        return f'llm(model="mock", base_url="http://127.0.0.1:{self.server_port}/v1", {more})'

    def choice(self, request):
        if self.reply:
            return {"message": {"content": self.reply(request["messages"])}}
        bet = BETS[int(re.search(r"Your card is (\d)", request["messages"][0]["content"])[1])]
        choice = {"message": {"content": "bet" if self.rng.random() < bet else "pass"}}
        if self.logprobs and request.get("logprobs"):
            legal = 1 - self.outside
            chances = {"bet": bet / 2 * legal, " Bet": bet / 2 * legal, "pass": (1 - bet) * legal}
            chances |= {"I": self.outside} if self.outside else {}
            top = [{"token": k, "logprob": math.log(v)} for k, v in chances.items()]
            choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
        return choice


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = {"error": {"message": f"no, {self.headers['Authorization']}"}}
        if not (status := server.refusal()):
            server.waiting.add(self)
            server.most_waiting = max(server.most_waiting, len(server.waiting))
            server.answered.append(request)
            time.sleep(server.seconds)
            usage = {"prompt_tokens": 100, "completion_tokens": 1}
            body = {"choices": [server.choice(request)], "usage": usage}
            server.waiting.remove(self)
        data = json.dumps(body).encode()
        self.send_response(status or 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
