"""The report in headless Chromium, driven over its DevTools pipe."""

import json
import os
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from contra_cli.outputs.report.redrawing import redraw

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--remote-debugging-pipe"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
HOSTILE = r"</td></script><img/src=x/onerror=alert(1)>$\frac{$&amp;{{7*7}}"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


class Tab:
    def __init__(self, process):
        self.process, self.events, self.unread, self.sent, self.session = process, [], b"", 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "Chromium has exited"
            self.unread += chunk
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.sent:
            pass
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def open(self, url):
        self.call("Page.navigate", url=url)
        while self.evaluate("location.protocol + document.readyState") != "file:complete":
            pass

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")


@pytest.fixture
def tab(tmp_path):
    # Chromium takes commands on descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *FLAGS]
    command.append(f"--user-data-dir={tmp_path / 'profile'}")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()


def test_report_is_offline_sortable_and_shows_markup_as_text(saved_run, tab):
    prefix = saved_run(lead_id=HOSTILE, names=[HOSTILE, "height"], failed_traits={HOSTILE: HOSTILE})
    url = Path(redraw(prefix, None, [], None)[0]).as_uri()
    tab.open(url)

    def column(number):
        rows = "document.querySelector('.loci').tBodies[0].rows"
        return tab.evaluate(f"Array.from({rows}, row => row.cells[{number}].textContent.trim())")

    assert column(0)[0] == HOSTILE
    assert tab.evaluate("document.querySelector('#trait-1 h2').textContent") == HOSTILE
    assert tab.evaluate("Array.from(document.images, image => image.naturalWidth > 0)") == [True] * 9

    for descending in (False, True):
        for number in (2, 7):
            for _ in range(1 + descending):
                tab.evaluate(f"document.querySelectorAll('.loci th button')[{number}].click()")
            values = [float(cell.replace(",", "")) for cell in column(number)]
            assert values == sorted(values, reverse=descending)

    assert tab.seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded") == []
    requests = [event["request"]["url"] for event in tab.seen("Network.requestWillBeSent")]
    assert [request for request in requests if not request.startswith("data:")] == [url]
