"""Drives a headless Chromium over the DevTools protocol, through a pair of pipes."""

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
# Without its code, a key reaches scripts but has no effect of its own.
KEY_CODES = {
    "Backspace": 8,
    "Tab": 9,
    "Enter": 13,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "ArrowUp": 38,
    "ArrowDown": 40,
}
CLIPPED = """[...document.querySelectorAll("header *, main *")].filter((e) => e.checkVisibility() && !e.closest("#spoken, .map"))
  .flatMap((e) => [...e.childNodes]).filter((node) => node.nodeType === Node.TEXT_NODE && node.data.trim())
  .filter((node) => {
    const range = new Range();
    range.selectNode(node);
    const text = range.getBoundingClientRect();
    for (let e = node.parentElement; e; e = e.parentElement) {
      const box = e.getBoundingClientRect();
      const clips = !e.parentElement || getComputedStyle(e).overflowX !== "visible";
      if (clips && (text.left < box.left - 1 || text.right > box.right + 1)) return true;
    }
  }).map((node) => node.data)"""


class Browser:
    def __enter__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        (their_input, commands), (answers, their_output) = os.pipe(), os.pipe()

        def connect():
            # Chromium reads descriptor 3 and writes descriptor 4.
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (their_input, their_output)]
            os.dup2(ends[0], 3)
            os.dup2(ends[1], 4)

        # Chromium will not start its sandbox as root.
        flags = [*FLAGS, f"--user-data-dir={self.profile.name}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        self.process = subprocess.Popen(
            [shutil.which("chromium"), *flags], preexec_fn=connect, close_fds=False, stderr=subprocess.DEVNULL
        )
        os.close(their_input)
        os.close(their_output)
        self.commands, self.answers = open(commands, "wb"), open(answers, "rb", buffering=0)
        self.unread, self.events, self.session, self.sent = b"", [], {}, 0
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        return self

    def __exit__(self, *_):
        # Chromium quits when its pipe closes.
        self.commands.close()
        try:
            self.process.wait(300)
        finally:
            self.process.kill()
            self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], 300)[0], "Chromium does not answer"
            more = self.answers.read(1 << 16)
            assert more, "Chromium has quit"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **parameters):
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": parameters, **self.session}
        self.commands.write(json.dumps(request).encode() + b"\0")
        self.commands.flush()
        while (answer := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def resize(self, width, height, scale=1):
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale, mobile=False
        )
        self.settle()

    def open(self, page, fragment=""):
        """Loads the page anew, even if it is the current one."""
        for url in ("about:blank", Path(page).resolve().as_uri() + fragment):
            self.events.clear()
            self.navigate("Page.loadEventFired", "Page.navigate", url=url)

    def navigate(self, event, method, **parameters):
        before = len(self.seen(event))
        self.call(method, **parameters)
        while len(self.seen(event)) == before:
            self.receive()
        self.settle()

    def follow(self, fragment):
        """As when a link into the open page is pasted into the address bar."""
        url = self.evaluate("location.href").partition("#")[0] + fragment
        self.navigate("Page.navigatedWithinDocument", "Page.navigate", url=url)

    def go(self, steps):
        """Back or Forward, which must not leave the page."""
        history = self.call("Page.getNavigationHistory")
        here, there = (history["entries"][history["currentIndex"] + step] for step in (0, steps))
        assert here["url"].partition("#")[0] == there["url"].partition("#")[0], f"leaves for {there['url']}"
        self.navigate("Page.navigatedWithinDocument", "Page.navigateToHistoryEntry", entryId=there["id"])

    def settle(self):
        """Waits for the events of a scroll, a resize or a new address."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def click(self, selector):
        self.each(selector, "e.scrollIntoView({block: 'nearest'})")
        (box,) = self.boxes(selector)
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, key, repeats=0):
        fields = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
        for count in range(1 + repeats):
            text = "\r" if key == "Enter" else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", autoRepeat=count > 0, text=text, **fields)
        self.call("Input.dispatchKeyEvent", type="keyUp", **fields)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def fill(self, selector, text):
        """Replaces what a box holds."""
        self.click(selector)
        self.call("Input.dispatchKeyEvent", type="keyDown", commands=["selectAll"])
        self.type(text) if text else self.press("Backspace")

    def clipped(self):
        """The texts that reach sideways out of the window, or out of an element that hides or scrolls the rest."""
        return self.evaluate(CLIPPED)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def complaints(self):
        """Script errors, and whatever the page was stopped from doing."""
        return self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded")
