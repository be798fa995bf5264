"""A strict stand-in for Pyroscope's push API, on loopback. It prints its port, and a JSON line for each profile.

pyroscope.py [--tls CERTIFICATE KEY] [--refuse STATUS TIMES] [--hang]
"""

import argparse
import base64
import gzip
import json
import re
import ssl
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def message(data):
    fields, at = {}, 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = varint(data, at)
        assert key & 7 in (0, 2), "a wire type that pprof does not use"
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        fields.setdefault(key >> 3, []).append(value)
    return fields


def packed(data):
    at = 0
    while at < len(data):
        value, at = varint(data, at)
        yield value


def decode(raw):
    data = gzip.decompress(raw)
    profile = message(data)
    strings = [text.decode() for text in profile[6]]
    functions = {one[1][0]: strings[one[2][0]] for one in map(message, profile.get(5, []))}
    locations = {one[1][0]: functions[message(one[4][0])[1][0]] for one in map(message, profile.get(4, []))}
    types = [":".join(strings[one[field][0]] for field in (1, 2)) for one in map(message, profile[1] + profile[11])]
    stacks = {}
    for sample in map(message, profile[2]):
        frames = [locations[one] for one in packed(sample[1][0])]
        (value,) = packed(sample[2][0])
        assert len(frames) <= 1000 and 3 not in sample, "too many frames, or labels that would each make a series"
        stack = ";".join(reversed(frames))
        stacks[stack] = stacks.get(stack, 0) + value
    assert strings[0] == "" and 0 not in functions and 0 not in locations, "malformed"
    assert len(data) <= 4 << 20 and len(profile[2]) <= 16000, "too large"
    assert all("-" not in one for one in types), "a sample type contains -"
    assert -3600 < profile[9][0] / 1e9 - time.time() < 600, "too old, or too new"
    return {"type": ":".join(types), "duration_ns": profile[10][0], "samples": len(profile[2]), "stacks": stacks}


def profiles_in(request):
    assert set(request) == {"series"} and request["series"], "no series"
    for series in request["series"]:
        assert set(series) == {"labels", "samples"}, "unknown fields"
        labels = {pair["name"]: pair["value"] for pair in series["labels"]}
        assert len(labels) == len(series["labels"]) <= 30, "too many labels, or one twice"
        assert all(re.fullmatch(r"[A-Za-z_]\w*", name) for name in [*labels, labels["__name__"]]), "a bad name"
        assert labels["service_name"] and all(len(value.encode()) <= 2048 for value in labels.values()), "a bad value"
        for sample in series["samples"]:
            assert set(sample) == {"ID", "rawProfile"} and uuid.UUID(sample["ID"]), "unknown fields"
            yield {"labels": labels, **decode(base64.b64decode(sample["rawProfile"], validate=True))}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if options.hang:
            time.sleep(600)
        if options.refuse[1] > 0:
            options.refuse[1] -= 1
            return self.answer(options.refuse[0], "not now")
        try:
            assert self.path == "/push.v1.PusherService/Push" and self.headers["Content-Type"] == "application/json"
            profiles = list(profiles_in(json.loads(body)))
        except (AssertionError, LookupError, ValueError, OSError) as error:
            return self.answer(400, repr(error))
        sender = {"tenant": self.headers["X-Scope-OrgID"], "authorization": self.headers["Authorization"]}
        print("".join(json.dumps({**sender, **profile}) + "\n" for profile in profiles), end="", flush=True)
        return self.answer(200, "{}")


parser = argparse.ArgumentParser()
parser.add_argument("--tls", nargs=2)
parser.add_argument("--refuse", nargs=2, type=int, default=[0, 0])
parser.add_argument("--hang", action="store_true")
options = parser.parse_args()
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
if options.tls:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*options.tls)
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(f"{server.server_port} ready", flush=True)
server.serve_forever()
