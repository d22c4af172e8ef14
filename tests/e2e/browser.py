"""Headless Chromium, for pages opened from a file."""
import json
import os
from pathlib import Path

from support import require, require_program

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
except ImportError:
    webdriver = None

QUIET = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage"]


class Browser:
    def __init__(self, profile):
        require(webdriver, "selenium is not installed")
        options = webdriver.ChromeOptions()
        options.binary_location = require_program("chromium")
        for flag in [*QUIET, f"--user-data-dir={profile}", "--window-size=1280,1000"]:
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(require_program("chromedriver")),
                                       options=options)

    def open(self, path, scheme="light"):
        self.driver.get("about:blank")
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.console()
        self.requests()
        self.driver.get(Path(path).resolve().as_uri())
        self.settle()

    def settle(self):
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map(each => each.textContent)", selector)

    def pointer(self, element, across, down=0.5, actions=None):
        """Moves to a place given as shares of the element's width and height."""
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        self.settle()
        box = self.run("return arguments[0].getBoundingClientRect()", element)
        actions = actions or webdriver.ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(
            round(box["x"] + across * box["width"]), round(box["y"] + down * box["height"]))
        return actions

    def drag(self, element, start, end):
        self.pointer(element, end, actions=self.pointer(element, start).click_and_hold()) \
            .release().perform()
        self.settle()

    def console(self):
        """The messages since the last call."""
        return self.driver.get_log("browser")

    def requests(self):
        """The addresses that pages have asked for since the last call."""
        messages = [json.loads(entry["message"])["message"]
                    for entry in self.driver.get_log("performance")]
        return [message["params"]["request"]["url"] for message in messages
                if message["method"] == "Network.requestWillBeSent"]
