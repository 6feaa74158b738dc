import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from cached import entries, hip, link
from patience import reserved_port, wait_for
from team import SOURCE, UNITS, build, remote_hits, warning

HERE = Path.cwd()
READER, WRITER = {"REMOTE_TOKEN": "READER-TOKEN"}, {"REMOTE_TOKEN": "WRITER-TOKEN"}


def certify(name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
    subprocess.run(command, check=True, capture_output=True)


@contextmanager
def nginx(port):
    site = Path(sys.argv[1]).read_text().replace("listen 443", f"listen 127.0.0.1:{port}")
    site = site.replace("/etc/nginx/", "").replace("/var/cache/amdgpu-rs", "served")
    folders = "".join(f"{kind}_temp_path temporary;" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    start = "daemon off; master_process off; pid nginx.pid; events {}"
    Path("nginx.conf").write_text(f"{start} http {{ access_log off; {folders}\n{site} }}")
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([program, "-p", HERE, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            # It writes the file once it listens.
            wait_for(lambda: server.poll() is not None or Path("nginx.pid").exists())
            assert server.poll() is None
            yield
        finally:
            server.terminate()


def served():
    return sorted(Path("served/kernels").glob("*"))


certify("company")
certify("stranger")
leaf = ["-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE"]
certify("cache", "-CA", "company.pem", "-CAkey", "company.key", *leaf)
os.environ["SSL_CERT_FILE"] = "company.pem"
good = hip(SOURCE).bytes

with reserved_port() as port, nginx(port):
    url = f"https://localhost:{port}/kernels/"
    done = build(url, **WRITER, REMOTE_READ_ONLY=1)
    assert done.misses == UNITS and not warning(done) and not served()
    done = build(url, **READER)
    assert "PUT with 403" in warning(done) and "READ_ONLY" in warning(done) and not served()
    assert "GET with 403" in warning(build(url))

    done = build(url, **WRITER, LOG="trace")
    assert done.misses == UNITS and not warning(done) and done.bytes == good and "WRITER-TOKEN" not in done.errors
    assert [path.name for path in served()] == [path.stem for path in entries()]

    # An empty folder and a filled server: no unit is compiled, and the folder is filled.
    done = build(url, cache="fresh", **READER)
    assert done.counts == (UNITS, 0) and remote_hits(done) == UNITS and done.bytes == good and not warning(done)
    done = build(url, cache="fresh")
    assert done.counts == (UNITS, 0) and remote_hits(done) == 0 and not warning(done)

    edited = SOURCE.replace("= 7;", "= 77;")
    assert build(url, edited, **WRITER).misses == 1
    done = build(url, edited, cache="fresh", **READER)
    assert done.misses == 0 and remote_hits(done) == 1

    # A writer repairs what is damaged.
    (Path("served/kernels") / entries()[0].stem).write_bytes(entries()[1].read_bytes())
    done = build(url, **WRITER)
    assert done.misses == 1 and "is damaged" in warning(done) and done.bytes == good
    assert build(url, **READER).misses == 0

    # lld has threads when it forks.
    bitcode = [hip(SOURCE, "-fgpu-rdc", "-emit-llvm", "-c", cache=None).output]
    first, second = (link(bitcode, cache=name, REMOTE_CACHE=url, REMOTE_TIMEOUT=600, **WRITER) for name in "ab")
    assert first.misses == remote_hits(second) == UNITS and first.bytes == second.bytes

    assert "not valid for name" in warning(build(url.replace("localhost", "127.0.0.1"), **READER))
    for roots, words in [("stranger.pem", "UnknownIssuer"), ("missing.pem", "no certificate is trusted")]:
        os.environ["SSL_CERT_FILE"] = roots
        done = build(url, **READER)
        assert words in warning(done) and done.misses == UNITS and done.bytes == good, done.errors
