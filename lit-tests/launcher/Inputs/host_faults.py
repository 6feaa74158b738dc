import http.server
import threading
from pathlib import Path

from launched import CACHE, SOURCE, counts, host_counts, launched, take


def build(text=SOURCE, **options):
    Path("k.hip").write_text(text)
    return launched("-c", "-O2", "k.hip", **options), take("k.o")


# With a key that lacks the module, an edit is served a stale object, and verification says so.
STALE = {"test_fault": "stale-host-key", "cache": "stale"}
EDITED = SOURCE.replace("s += p", "s -= p")
assert build(**STALE)[1] == build(EDITED, **STALE)[1] == build(**STALE, cache_verify=1)[1]
done, output = build(EDITED, **STALE, cache_verify=1, may_fail=True)
assert done.status == 1 and "for the host's object differs from a new compile" in done.errors and not output, done

_, right = build()
for entry in CACHE.glob("entries-*/*"):
    entry.write_bytes(entry.read_bytes()[:-1])
counts()
done, output = build()
assert output == right and "is damaged" in done.errors and host_counts() == (0, 1), done
assert build()[0].errors == "" and host_counts() == (1, 0)

Path("file").touch()
done, output = build(cache="file/cache")
assert output and "compiling without the cache" in done.errors, done
done, output = build(cache_size="much", may_fail=True)
assert done.status == 1 and done.errors.count("AMDGPU_RS_CACHE_SIZE") == 1, done
for off in {"cache": "OFF"}, {"HOME": None}:
    assert build(**off)[0].errors == "" and host_counts() == (0, 0)


class Server(http.server.BaseHTTPRequestHandler):
    def do_PUT(self):
        stored[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200, b"")

    def do_GET(self):
        self.answer(200 if self.path in stored else 404, stored.get(self.path, b""))

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


stored = {}
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Server)
threading.Thread(target=server.serve_forever, daemon=True).start()
for machine, hits in ("first", 0), ("second", 1):
    done, output = build(cache=machine, remote_cache=f"http://127.0.0.1:{server.server_port}", remote_timeout=600)
    found = counts(cache=machine)
    assert output == right and done.errors == "" and found["host_hits"] == found["host_remote_hits"] == hits, found
