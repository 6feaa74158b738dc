import base64
import os
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cached import entries, hip
from team import SOURCE, UNITS, build, remote_hits, warning

TOKEN = "a-secret-token"
good = hip(SOURCE).bytes
stored = {f"/{path.stem}": path.read_bytes() for path in entries()}
first = min(stored)


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def answer(request, status, body=b"", **headers):
    request.send_response(status)
    for name, value in ({"Content_Length": len(body)} | headers).items():
        request.send_header(name.replace("_", "-"), value)
    request.end_headers()
    request.wfile.write(body)


def honest(request):
    answer(request, 200, stored[request.path])


def status(code, **headers):
    return lambda request: answer(request, code, **headers)


@contextmanager
def serve(get, put=None):
    """The URL, and a list of the methods that it was asked."""
    methods = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            methods.append("GET")
            get(self)

        def do_PUT(self):
            methods.append("PUT")
            self.rfile.read(int(self.headers["Content-Length"]))
            (put or status(201))(self)

        def handle(self):
            with suppress(ConnectionError):
                super().handle()

        def log_message(self, *_):
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", methods
        server.shutdown()


def survives(words, get, put=None, **variables):
    with serve(get, put) as (url, methods):
        done = build(url, REMOTE_TOKEN=TOKEN, **variables)
    assert words in warning(done) and done.bytes == good and TOKEN not in done.errors, done.errors
    return done, methods


def hangs(request):
    """Until the client is gone."""
    request.rfile.read()


def trickles(request):
    answer(request, 200, Content_Length=1_000_000)
    while not threading.Event().wait(0.05):
        request.wfile.write(b"x")


def never_ends(request):
    request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
    while True:
        request.wfile.write(bytes(1 << 20))


def cut_short(request):
    answer(request, 200, stored[request.path][:-1], Content_Length=len(stored[request.path]))
    request.close_connection = True


def only_first(fault):
    return lambda request: (fault if request.path == first else honest)(request)


# A port that is ours, where nothing listens.
with socket.socket() as dead:
    dead.bind(("127.0.0.1", 0))
    done = build(f"http://127.0.0.1:{dead.getsockname()[1]}")
assert "refused" in warning(done) and done.bytes == good

# The first has the default timeout. A server that has failed is sent nothing.
assert "PUT" not in survives("took longer", hangs, REMOTE_TIMEOUT="")[1]
survives("took longer", trickles, REMOTE_TIMEOUT=0.5)
survives("took longer", status(404), hangs, REMOTE_TIMEOUT=0.5)
assert len(survives("GET with 403", status(403))[1]) < UNITS
assert "PUT" not in survives("GET with 503", status(503))[1]
survives("PUT with 507", status(404), status(507))
assert survives("PUT with 413", status(404), status(413))[1].count("PUT") == UNITS

survives("is damaged", lambda request: answer(request, 200, b"<html>Please log in</html>"))
assert remote_hits(survives("is damaged", lambda request: answer(request, 200, stored[first]))[0]) == 1
survives("failed", lambda request: request.wfile.write(f"{request.headers['Authorization']}\r\n\r\n".encode()))

# One bad answer loses no other entry. The others must fit into the timeout, so a busy machine gets a longer one.
for words, fault, timeouts in [
    ("took longer", hangs, [2, 10, 60]),
    ("failed", cut_short, [600]),
    ("over the limit of 64", never_ends, [600]),
    ("over the limit of 64", status(200, Content_Length=1 << 40), [600]),
]:
    builds = (survives(words, only_first(fault), REMOTE_TIMEOUT=timeout)[0] for timeout in timeouts)
    assert UNITS - 1 in map(remote_hits, builds), words


def at_first(fault, later):
    """Each path meets the fault once."""
    seen = set()

    def handle(request):
        is_new = request.path not in seen
        seen.add(request.path)
        (fault if is_new else later)(request)

    return handle


def hangs_up(request):
    request.close_connection = True


def answers_and_hangs_up(request):
    """Late, so that the client has sent its next request."""
    answer(request, 404)
    threading.Event().wait(0.05)
    request.close_connection = True


# A closed connection or a busy server costs nothing.
for fault in [hangs_up, cut_short, status(503), status(429)]:
    with serve(at_first(fault, honest)) as (url, methods):
        done = build(url)
    assert remote_hits(done) == UNITS and not warning(done), done.errors
for get, put, uploads in [
    (answers_and_hangs_up, None, UNITS),
    (status(404), at_first(hangs_up, status(201)), 2 * UNITS),
    (status(404), at_first(status(503), status(201)), 2 * UNITS),
]:
    with serve(get, put) as (url, methods):
        done = build(url)
    assert methods.count("PUT") == uploads and not warning(done), done.errors

# An entry that always fails does not stop the uploads.
done, methods = survives("GET with 503", only_first(status(503)))
assert remote_hits(done) == UNITS - 1 and methods.count("PUT") == 1

BASIC = base64.b64encode(f"me:{TOKEN}/ :@".encode()).decode()


def wants_login(request):
    (honest if request.headers["Authorization"] == f"Basic {BASIC}" else status(401))(request)


with serve(wants_login) as (url, methods):
    assert "GET with 401" in warning(build(url, REMOTE_USER="me", REMOTE_PASSWORD="wrong"))
    for done in [
        build(url, REMOTE_USER="me", REMOTE_PASSWORD=f"{TOKEN}/ :@", LOG="trace"),
        build(url.replace("//", f"//me:{TOKEN}%2F%20:%40@"), LOG="trace"),
    ]:
        assert remote_hits(done) == UNITS and TOKEN not in done.errors and BASIC not in done.errors
    done = build(url.replace("//", f"//you:{TOKEN}@"))
    assert f"{url} failed" in warning(done) and TOKEN not in done.errors

# Neither a redirect nor a proxy takes the token elsewhere.
with serve(honest) as (elsewhere, methods):
    os.environ.update(ALL_PROXY=elsewhere, NO_PROXY="", no_proxy="")
    survives("redirects are not followed", status(307, Location=elsewhere + first))
    survives("redirects are not followed", status(404), status(307, Location=elsewhere + first))
    assert not methods

# This server answers nobody until eight have asked.
asked, enough = [], threading.Event()


def waits_for_company(request):
    asked.append(request.path)
    if len(asked) >= 8:
        enough.set()
    assert enough.wait(300)
    honest(request)


with serve(waits_for_company) as (url, methods):
    assert remote_hits(build(url)) == UNITS and methods == ["GET"] * UNITS
    for name, value in [("CACHE", f"{url}/?{TOKEN}"), ("TOKEN", f"{TOKEN} 2"), ("READ_ONLY", "maybe")]:
        done = build(url, may_fail=True, **{f"REMOTE_{name}": value})
        assert done.status == 1 and f"AMDGPU_RS_REMOTE_{name} is " in done.errors and TOKEN not in done.errors
