"""A stock Firefox, driven over WebDriver BiDi. Playwright can drive only its own build."""

import json
import os
import re
import subprocess
import time
from contextlib import closing, contextmanager

import websocket

# It must reach nothing: no name is looked up, and whatever would call home is off.
QUIET = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.enabled": False,
    "app.normandy.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}
PATIENCE = 180
RIGHT_ARROW = "\ue014"


class Tab:
    """One tab, and the errors that its pages have logged."""

    def __init__(self, socket):
        self.socket, self.errors = socket, []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.context = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv()))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def evaluate(self, expression):
        """The value of a JavaScript expression, which may await."""
        script = f"(async () => JSON.stringify(({expression}) ?? null))()"
        target = {"context": self.context}
        found = self.call("script.evaluate", expression=script, target=target, awaitPromise=True)
        assert found["type"] == "success", found
        return json.loads(found["result"]["value"])

    def wait_for(self, expression):
        _until(lambda: self.evaluate(expression), expression)

    def open(self, path):
        self.errors.clear()
        address = path.as_uri()
        self.call("browsingContext.navigate", context=self.context, url=address, wait="complete")
        self.wait_for("document.documentElement.dataset.drawn")

    def press(self, key):
        strokes = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        actions = [{"type": "key", "id": "keyboard", "actions": strokes}]
        self.call("input.performActions", context=self.context, actions=actions)


def _until(look, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


@contextmanager
def started(program, folder):
    """A tab of a headless Firefox whose fresh profile and home are in this folder."""
    profile, log = folder / "profile", folder / "firefox.log"
    profile.mkdir()
    lines = [f"user_pref({json.dumps(x)}, {json.dumps(y)});\n" for x, y in QUIET.items()]
    (profile / "user.js").write_text("".join(lines))
    options = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    home = os.environ | {"HOME": str(folder), "MOZ_CRASHREPORTER_DISABLE": "1"}
    with log.open("w") as output:
        process = subprocess.Popen([program, *options], stdout=output, stderr=output, env=home)

    def listening():
        assert process.poll() is None, log.read_text()
        return re.search(r"BiDi listening on (ws://\S+)\n", log.read_text())

    try:
        address = _until(listening, "Firefox to start")[1]
        direct = {"suppress_origin": True, "http_no_proxy": ["*"], "timeout": PATIENCE}
        with closing(websocket.create_connection(f"{address}/session", **direct)) as socket:
            yield Tab(socket)
    finally:
        process.terminate()
        process.wait()
