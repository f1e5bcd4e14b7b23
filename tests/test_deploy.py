"""The files in deploy/. No container is built or run: their commands run as processes, on loopback."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit
from urllib.request import Request, urlopen

import click
import pytest
import yaml
from dockerfile_parse import DockerfileParser

import streamfs
from streamfs import cli
from tests.servers import Valkey, free_port, program, wait_until

ROOT = Path(__file__).parents[1]
DEPLOY = ROOT / "deploy"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
SECRETS = {
    "VALKEY_PASSWORD": "store-secret",
    "STREAMFS_TOKEN": "write-secret",
    "STREAMFS_READ_TOKEN": "read-secret",
    "GRAFANA_PASSWORD": "admin-secret",
}
RULES = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]


def output(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def parsed(words):
    """A streamfs command's options. It raises if there is no such command or option."""
    command = cli.streamfs.get_command(click.Context(cli.streamfs), words[0])
    return command.make_context(words[0], list(words[1:])).params


def compose_config(secrets):
    line = "--env-file", os.devnull, "-f", DEPLOY / "compose.yaml", "config", "--format", "json"
    return json.loads(output(program("docker-compose"), *line, env=secrets))


@pytest.fixture(scope="module")
def services():
    return compose_config(SECRETS)["services"]


@pytest.fixture(scope="module")
def manifests():
    return output(program("kustomize"), "build", DEPLOY / "kubernetes")


@pytest.fixture(scope="module")
def pods(manifests):
    templates = (
        one["spec"]["template"] for one in yaml.safe_load_all(manifests) if "template" in one["spec"]
    )
    return {one["spec"]["containers"][0]["name"]: one for one in templates}


def test_the_dockerfile():
    with (DEPLOY / "Dockerfile").open("rb") as file:
        steps = [(step["instruction"], step["value"]) for step in DockerfileParser(fileobj=file).structure]
    last = dict(steps)
    assert {name for name, _ in steps} == {
        "COMMENT",
        "FROM",
        "ARG",
        "WORKDIR",
        "COPY",
        "RUN",
        "ENV",
        "USER",
        "EXPOSE",
        "ENTRYPOINT",
        "CMD",
    }
    assert int(last["USER"].partition(":")[0]) > 0
    assert json.loads(last["ENTRYPOINT"]) == list(PROJECT["scripts"])
    assert str(parsed(json.loads(last["CMD"]))["port"]) in last["EXPOSE"].split()
    assert set(last["ARG"].removeprefix("EXTRAS=").split(",")) <= set(PROJECT["optional-dependencies"])
    copies = (shlex.split(value)[:-1] for name, value in steps if name == "COPY" and "--from" not in value)
    copied = {name for names in copies for name in names}
    sent = set(re.findall(r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE))
    assert (
        copied == sent == {"pyproject.toml", "streamfs", PROJECT["readme"], *PROJECT.get("license-files", ())}
    )
    output(sys.executable, *json.loads(last["RUN"])[1:])


@pytest.mark.parametrize("name", SECRETS)
def test_compose_has_no_default_secret(name):
    with pytest.raises(AssertionError, match=f"{name} is missing"):
        compose_config({other: value for other, value in SECRETS.items() if other != name})


def test_compose_publishes_only_on_loopback_and_mounts_files_that_exist(services):
    assert set(services) == {"valkey", "worker", "api", "prometheus", "grafana"}
    assert {port["host_ip"] for one in services.values() for port in one.get("ports", ())} == {"127.0.0.1"}
    mounts = [volume for one in services.values() for volume in one["volumes"] if volume["type"] == "bind"]
    assert [Path(mount["source"]).is_file() for mount in mounts] == [True] * 5
    assert services["api"]["image"] == f"streamfs:{PROJECT['version']}"


def test_compose_services_find_each_other(services):
    api, workers = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    assert api["static_configs"] == [{"targets": [f"api:{parsed(services['api']['command'])['port']}"]}]
    assert api["authorization"]["credentials_file"] == services["prometheus"]["secrets"][0]["target"]
    port = parsed(services["worker"]["command"])["metrics_port"]
    assert workers["dns_sd_configs"] == [{"names": ["worker"], "type": "A", "port": port}]
    for name in ("api", "worker"):
        assert services[name]["environment"]["STREAMFS_URL"] == "redis://:store-secret@valkey:6379"
    (source,) = yaml.safe_load((DEPLOY / "grafana/datasource.yaml").read_text())["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    (provider,) = yaml.safe_load((DEPLOY / "grafana/provider.yaml").read_text())["providers"]
    mounted = {
        Path(one.get("source", "")).name: Path(one["target"]) for one in services["grafana"]["volumes"]
    }
    assert str(mounted["dashboard.json"].parent) == provider["options"]["path"]


def test_the_manifests_match_the_kubernetes_schemas(manifests, tmp_path):
    (file := tmp_path / "all.yaml").write_text(manifests)
    report = output(sys.executable, "-m", "kubernetes_validate", "--strict", file)
    assert report.count("passed") == len(list(yaml.safe_load_all(manifests)))


def test_pods_are_not_root_and_their_probes_and_services_name_their_ports(manifests, pods):
    for pod in pods.values():
        (container,) = pod["spec"]["containers"]
        assert pod["spec"]["securityContext"]["runAsNonRoot"]
        assert container["readinessProbe"] and container["livenessProbe"]
        ports = {port["name"] for port in container["ports"]}
        assert set(re.findall(r'"port": "(\w+)"', json.dumps(container))) == ports
    for service in (one["spec"] for one in yaml.safe_load_all(manifests) if one["kind"] == "Service"):
        (pod,) = (one for one in pods.values() if one["metadata"]["labels"] == service["selector"])
        assert service["ports"][0]["targetPort"] == pod["spec"]["containers"][0]["ports"][0]["name"]


@pytest.mark.parametrize(("name", "option"), [("api", "port"), ("worker", "metrics_port")])
def test_pods_run_the_same_commands_as_compose(pods, services, name, option):
    (container,) = pods[name]["spec"]["containers"]
    assert container["args"] == services[name]["command"]
    assert parsed(container["args"])[option] == container["ports"][0]["containerPort"]
    assert container["image"].endswith(f"/streamfs:{PROJECT['version']}")


def test_the_valkey_pod_has_the_same_settings_as_compose(pods, services):
    (container,) = pods["valkey"]["spec"]["containers"]
    assert container["image"] == services["valkey"]["image"]
    assert container["args"][2:-1] == services["valkey"]["command"][1:-1]


def test_promtool_accepts_the_configuration_and_tests_every_rule():
    promtool, folder = program("promtool"), DEPLOY / "prometheus"
    output(promtool, "check", "config", "--syntax-only", folder / "prometheus.yml")
    output(promtool, "check", "rules", folder / "alerts.yml")
    output(promtool, "test", "rules", folder / "alerts.test.yml")
    tests = yaml.safe_load((folder / "alerts.test.yml").read_text())["tests"]
    cases = {
        (case["alertname"], bool(case["exp_alerts"])) for one in tests for case in one["alert_rule_test"]
    }
    assert cases == {(rule["alert"], fires) for rule in RULES for fires in (True, False)}


def test_grafana_panels_do_not_overlap():
    boxes = [panel["gridPos"] for panel in PANELS]
    cells = [(box["x"] + x, box["y"] + y) for box in boxes for x in range(box["w"]) for y in range(box["h"])]
    assert len(set(cells)) == len(cells)
    assert len({panel["id"] for panel in PANELS}) == len(PANELS)


def get(port, path, **headers):
    """The body, or None while the server does not answer 200."""
    with (
        suppress(OSError),
        urlopen(Request(f"http://127.0.0.1:{port}{path}", None, headers), timeout=30) as reply,
    ):
        return reply.read().decode()
    return None


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    """Valkey, a worker, the API and Prometheus as Compose starts them, but for their addresses."""
    folder, prometheus = tmp_path_factory.mktemp("stack"), program("prometheus")
    words = services["valkey"]["command"][1:]
    settings = {
        name[2:].replace("-", "_"): value for name, value in zip(words[::2], words[1::2], strict=True)
    }
    with Valkey(**settings) as valkey, ExitStack() as running:

        def start(*line, **environment):
            process = running.enter_context(subprocess.Popen(line, env={**os.environ, **environment}))
            running.callback(process.terminate)

        ports = {name: free_port() for name in ("api", "worker", "prometheus")}
        url = valkey.url.replace("//", f"//:{SECRETS['VALKEY_PASSWORD']}@")
        for name, prefix in (("api", "--"), ("worker", "--metrics-")):
            line = [*services[name]["command"], f"{prefix}host=127.0.0.1", f"{prefix}port={ports[name]}"]
            start(
                sys.executable,
                "-m",
                "streamfs",
                *line,
                **{**services[name]["environment"], "STREAMFS_URL": url},
            )

        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
        (folder / "token").write_text(SECRETS["STREAMFS_READ_TOKEN"])
        config["scrape_configs"][0]["authorization"]["credentials_file"] = str(folder / "token")
        for job, name in zip(config["scrape_configs"], ("api", "worker"), strict=True):
            job.pop("dns_sd_configs", None)
            job["static_configs"] = [{"targets": [f"127.0.0.1:{ports[name]}"]}]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        paths = f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"
        start(prometheus, *paths, f"--web.listen-address=127.0.0.1:{ports['prometheus']}", "--log.level=warn")

        with streamfs.Collection(url=url) as collection:
            collection.publish([{"text": "wheat harvest", "label": "farming"}] * 5)
            wait_until(lambda: collection.status()["writes"] == 5, 120)
            collection.vocabularies().save("live", collection.rank("df"))
            wait_until(lambda: get(ports["api"], "/ready") and get(ports["prometheus"], "/-/ready"), 120)
            yield SimpleNamespace(collection=collection, valkey=valkey, **ports)


def query(stack, expression):
    reply = get(stack.prometheus, f"/api/v1/query?{urlencode({'query': expression})}")
    assert reply, f"Prometheus refused {expression}"
    return json.loads(reply)["data"]["result"]


def test_every_metric_and_label_that_the_rules_name_exists(stack):
    for rule in RULES:
        names = set(re.findall(r"streamfs_\w+", rule["expr"]))
        labels = {
            label for name in names for label in wait_until(lambda name=name: query(stack, name))[0]["metric"]
        }
        grouped = re.findall(r"\w+", " ".join(re.findall(r"(?:by|on) \((.*?)\)", rule["expr"])))
        assert labels >= {"job", *grouped}, rule["alert"]


def test_every_grafana_query_has_data(stack):
    for target in (target for panel in PANELS for target in panel["targets"]):
        expression = target["expr"].replace("$collection", "default").replace("$__rate_interval", "1m")
        labels = wait_until(lambda expression=expression: query(stack, expression))[0]["metric"]
        assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(labels), expression


def test_a_dead_letter_raises_the_only_alert(stack):
    wait_until(lambda: query(stack, "streamfs_dead_letters_stored_total"))
    stack.valkey.client.xadd(stack.collection.store().keys.stream, {"doc": "{"})
    (alert,) = wait_until(lambda: query(stack, 'ALERTS{alertstate="firing"}'))
    assert (alert["metric"]["alertname"], alert["metric"]["collection"]) == ("StreamfsDeadLetters", "default")


def test_promtool_accepts_the_metrics_and_the_manual_lists_them(stack):
    text = get(stack.api, "/metrics", Authorization=f"Bearer {SECRETS['STREAMFS_READ_TOKEN']}")
    manual = (ROOT / "docs/monitoring.md").read_text(encoding="utf-8")
    assert get(stack.api, "/metrics") is None
    for served in (text, get(stack.worker, "/metrics")):
        output(program("promtool"), "check", "metrics", input=served)
        names = re.findall(r"^# TYPE (streamfs_\w+)(?<!_created) ", served, re.MULTILINE)
        assert [name for name in names if f"`{name}`" not in manual] == []
    assert [rule["alert"] for rule in RULES if rule["alert"] not in manual] == []


def test_the_probes_need_no_token(stack, pods, services):
    for name in ("api", "worker"):
        (container,) = pods[name]["spec"]["containers"]
        for kind in ("startup", "readiness", "liveness"):
            assert get(getattr(stack, name), container[f"{kind}Probe"]["httpGet"]["path"], Host="pod:8000")
    *_, code = services["api"]["healthcheck"]["test"]
    address = urlsplit(re.search(r"http://[^']+", code)[0]).netloc
    assert address == f"127.0.0.1:{parsed(services['api']['command'])['port']}"
    output(sys.executable, "-c", code.replace(address, f"127.0.0.1:{stack.api}"))
