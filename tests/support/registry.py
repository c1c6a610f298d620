"""The reading part of the Schema Registry's HTTP API, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def registry(schemas):
    """`schemas` maps ids to answers, and may be filled while it runs."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            found = schemas.get(int(self.path.partition("?")[0].rpartition("/")[2]))
            body = json.dumps(found or {"error_code": 40403, "message": "Schema not found"}).encode()
            self.send_response(200 if found else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
