"""Headless Chromium that opens local files, and tells what a page logged and asked for."""

import json
import time
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

# The container that CI runs in allows no sandbox. The rest keep Chromium itself off the network.
FLAGS = """--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-quic --no-first-run
--disable-background-networking --disable-component-update --disable-sync""".split()
PATIENCE = 60


class Browser(webdriver.Chrome):
    def __init__(self, downloads: Path):
        options = webdriver.ChromeOptions()
        for flag in FLAGS:
            options.add_argument(flag)
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        super().__init__(service=Service("/usr/bin/chromedriver"), options=options)
        self.downloads = downloads

    def show(self, page: Path, *, width=1280, dark=False, media="screen", scripts=True):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": [scheme]})
        self.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        self.get(page.resolve().as_uri())

    def all(self, selector):
        return self.find_elements("css selector", selector)

    def one(self, selector):
        return self.find_element("css selector", selector)

    def console(self):
        """Everything that was logged since the last call."""
        return [entry["message"] for entry in self.get_log("browser")]

    def requests(self):
        """Every address that a local page asked for since the last call."""
        events = [json.loads(entry["message"])["message"] for entry in self.get_log("performance")]
        sent = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
        return [it["request"]["url"] for it in sent if it["documentURL"].startswith("file:")]

    def wait_until(self, holds):
        deadline = time.monotonic() + PATIENCE
        while not holds():
            if time.monotonic() > deadline:
                raise TimeoutError("the page never got there")
            time.sleep(0.05)

    def saved_by(self, link):
        """The text of the file that a click on `link` saves."""
        file = self.downloads / link.get_attribute("download")
        link.click()
        self.wait_until(lambda: file.exists() and file.stat().st_size > 0)
        text = file.read_text(encoding="utf-8")
        file.unlink()
        return text
