"""A real `trodden view`, and ways to read from it."""

import http.client
import json
import os
import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from urllib.parse import urlencode, urlsplit

from tests.live.rig import PATIENCE, eventually

# Playwright passes most of these too. The tests must reach nothing but the viewer.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]


class Served:
    def __init__(self, rig, *arguments, port=0, command="view"):
        self.process = rig.spawn(command, *arguments, "--port", port, stdout=subprocess.PIPE)
        with self.process.stdout as output:
            found = re.search(r"http://\S+", output.readline().decode())
        assert found, rig.log.read_text()
        self.url, self.port = found[0], urlsplit(found[0]).port

    def request(self, path, method="GET", **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE)) as connection:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, path, headers=named)
            response = connection.getresponse()
            response.body = response.read()
            return response

    def data(self, name, **query):
        response = self.request(f"/data/{name}?{urlencode(query)}")
        assert response.status == 200, response.body
        return json.loads(response.body)

    def read_through(self):
        """The status, once the whole recording has been tracked."""
        return eventually(lambda: (status := self.data("status"))["timeline"]["is_read"] and status)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET, chromium_sandbox=os.geteuid() != 0
        )
        with closing(browser):
            yield browser
