"""A program's view of the live page's server."""

import http.client
import json
import re


class WebClient:
    def __init__(self, ros):
        """For the stack that was started last, with `web:=0`."""
        self.port = int(ros.until(lambda: re.findall(r"The live page is at http://\S+:(\d+)", ros.log))[-1])
        self.url = f"http://127.0.0.1:{self.port}"

    def send(self, method, path, body=None, headers=None):
        """The status, and the answer."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        connection.request(method, path, text, {"Content-Type": "application/json"} | (headers or {}))
        response = connection.getresponse()
        content = response.read()
        connection.close()
        return response.status, json.loads(content) if "json" in response.getheader("Content-Type", "") else content

    def get(self, name):
        return self.send("GET", f"/api/{name}")[1]
