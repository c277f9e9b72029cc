"""Drives a stock Firefox over WebDriver BiDi. Playwright needs commands that Debian's build lacks."""

import json
import os
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

_LISTENING = "WebDriver BiDi listening on "
_KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Escape": "\ue00c", "ArrowDown": "\ue015"}
_UNTIL = """async () => {{
  while (!({condition})) await new Promise((resolve) => setTimeout(resolve, 20));
}}"""
_TIMEOUT_S = 60


@contextmanager
def firefox(program, home):
    """Starts a headless Firefox that has its own home folder and cannot reach the network, and yields its tab."""
    (home / "user.js").write_text('user_pref("network.dns.disabled", true);\n')
    command = [program, "--headless", "--no-remote", "--profile", home, "--remote-debugging-port", "0"]
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if _LISTENING in line).partition(_LISTENING)[2].strip()
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    """The few actions that the tests need, under Playwright's names where it has them."""

    def __init__(self, socket):
        self._socket, self._ids = socket, count(1)
        self.errors = []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        for each in ("about:blank", url):
            self._send("browsingContext.navigate", context=self._context, url=each, wait="complete")

    def reload(self):
        self._send("browsingContext.reload", context=self._context, wait="complete")

    def go_back(self):
        self._send("browsingContext.traverseHistory", context=self._context, delta=-1)

    def set_viewport_size(self, size):
        self._send("browsingContext.setViewport", context=self._context, viewport=size)

    def evaluate(self, code):
        """Returns the value of an expression, or of a function that takes nothing."""
        value = f"Promise.resolve({code}).then(f => f instanceof Function ? f() : f)"
        options = {"target": {"context": self._context}, "awaitPromise": True}
        done = self._send("script.evaluate", expression=f"{value}.then(v => JSON.stringify([v]))", **options)
        assert done["type"] == "success", done
        return json.loads(done["result"]["value"])[0]

    def wait_for(self, condition):
        """Raises TimeoutError if an expression does not come true."""
        self.evaluate(_UNTIL.format(condition=condition))

    def press(self, *keys):
        strokes = [{"type": way, "value": _KEYS.get(key, key)} for key in keys for way in ("keyDown", "keyUp")]
        self._act("key", strokes)

    def click(self, selector):
        x, y = self.evaluate(
            f"""() => {{
              const element = document.querySelector({json.dumps(selector)});
              element.scrollIntoView({{ block: "center", behavior: "instant" }});
              const {{ x, y, width, height }} = element.getBoundingClientRect();
              return [Math.round(x + width / 2), Math.round(y + height / 2)];
            }}"""
        )
        presses = [{"type": way, "button": 0} for way in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": x, "y": y}, *presses])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def _send(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(_TIMEOUT_S))).get("id") != number:
            if message.get("method") == "log.entryAdded":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
