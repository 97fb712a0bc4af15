"""Lets Selenium drive Firefox without geckodriver, through Firefox's own protocol, Marionette."""

import json
import socket
import subprocess

from selenium import webdriver

from support import wait_until

# Port 0 lets it choose a free one, on loopback. With no proxy and no DNS it stays off the network.
PREFERENCES = {
    "marionette.port": 0,
    "network.proxy.type": 0,
    "network.dns.disabled": True,
    "general.smoothScroll": False,
}

# Selenium's commands, and Marionette's names for them. Their parameters are the same.
COMMANDS = {
    "newSession": "NewSession",
    "get": "Navigate",
    "goBack": "Back",
    "goForward": "Forward",
    "getCurrentUrl": "GetCurrentURL",
    "findElement": "FindElement",
    "clickElement": "ElementClick",
    "sendKeysToElement": "ElementSendKeys",
    "getElementRect": "GetElementRect",
    "w3cExecuteScript": "ExecuteScript",
    "w3cExecuteScriptAsync": "ExecuteAsyncScript",
    "actions": "PerformActions",
    "clearActionState": "ReleaseActions",
    "setTimeouts": "SetTimeouts",
    "setWindowRect": "SetWindowRect",
    "switchToFrame": "SwitchToFrame",
    "screenshot": "TakeScreenshot",
}


class Marionette:
    """A message is its length, a colon, and JSON."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=120)
        self.stream = self.socket.makefile("rb")
        self.number = 0
        self.receive()

    def receive(self):
        length = b""
        while (digit := self.stream.read(1)) != b":":
            assert digit, "Firefox has closed the connection"
            length += digit
        return json.loads(self.stream.read(int(length)))

    def call(self, name, parameters):
        self.number += 1
        message = json.dumps([0, self.number, name, parameters]).encode()
        self.socket.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self.receive()
        assert not error, f"{name}: {error['error']}: {error['message']}"
        return result

    def execute(self, command, parameters):
        if command == "switchToFrame" and isinstance(parameters["id"], dict):
            parameters = {"element": next(iter(parameters["id"].values()))}
        if command == "newSession":
            parameters = {}
        result = self.call(f"WebDriver:{COMMANDS[command]}", {
            key: value for key, value in parameters.items() if key != "sessionId"})
        return result if isinstance(result, dict) and "value" in result else {"value": result}


class Firefox(webdriver.Remote):
    def __init__(self, program, folder):
        folder.mkdir()
        (folder / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            ["env", f"HOME={folder}", program, "--headless", "--marionette", "--no-remote",
             "--profile", folder], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        port = folder / "MarionetteActivePort"
        try:
            wait_until(lambda: port.exists() and port.read_text(), seconds=120)
            super().__init__(Marionette(int(port.read_text())), options=webdriver.FirefoxOptions())
        except BaseException:
            self.quit()
            raise

    def quit(self):
        self.process.terminate()
        self.process.wait()
