import subprocess
import sys
from pathlib import Path

from streamfs import Collection, demo
from tests.servers import Valkey

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# The collection is fixed for most requests, since a made-up name would end nearly all of them at a 404.
CONFIG = f"""
hooks = '{Path(__file__).with_name("schemathesis_hooks.py")}'

[parameters]
"path.collection" = "default"
"query.wait" = 0
"""


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_description(served, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    # With no append-only file, a write does not wait for the disk.
    with Valkey(appendonly="no") as server, Collection(url=server.url) as news, served(server.url) as client:
        news.add_many(item for day in range(demo.DAYS) for item in demo.documents(day, 40))
        options = ["--checks", CHECKS, "--max-examples", "50", "--generation-deterministic"]
        options += ["--phases", "examples,coverage,fuzzing", "--request-timeout", "60"]
        done = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"),
                "run",
                f"{client.base_url}/openapi.json",
                *options,
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr
        answered = client.get("/metrics").text
        for path in client.get("/openapi.json").json()["paths"].values():
            for name in {operation["operationId"] for operation in path.values()} - {"openapi"}:
                assert f'route="{name}",status="200"' in answered
        assert 'status="5' not in answered
        assert news.check().ok
