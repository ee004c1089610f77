# SPDX-License-Identifier: MIT
"""The Grafana dashboard's queries, run by a real Prometheus that scrapes a lab."""

import contextlib
import functools
import http.server
import json
import math
import re
import string
import threading
import time
import urllib.parse
from http.client import HTTPConnection

import pytest

from lab.rig import MapSite
from lab.rig.cli import cli
from lab.rig.paths import REPOSITORY
from lab.rig.processes import Service, free_port
from lab.rig.waiting import PATIENCE

pytestmark = pytest.mark.slow

DASHBOARD = json.loads((REPOSITORY / "contrib/grafana-dashboard.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if panel["type"] != "row"}


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder):
    """As node_exporter serves the files of its textfile collector. Yields the address."""
    handler = functools.partial(QuietHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Prometheus(Service):
    def __init__(self, workspace, exporter, instances):
        folder = workspace.new_folder("prometheus")
        self.address = f"127.0.0.1:{free_port()}"
        targets = [
            {"targets": [exporter], "labels": {"instance": name, "__metrics_path__": f"/{name}"}}
            for name in instances
        ]
        job = {"job_name": "node", "scrape_interval": "1s", "static_configs": targets}
        (folder / "config").write_text(json.dumps({"scrape_configs": [job]}))
        command = ["prometheus", "--config.file=config", "--storage.tsdb.path=data"]
        command += [f"--web.listen-address={self.address}"]
        super().__init__(workspace, folder / "prometheus.log", command, {})
        self.start()
        self.wait_for_log("Server is ready")

    def get(self, path, **parameters):
        with contextlib.closing(HTTPConnection(self.address, timeout=PATIENCE)) as client:
            client.request("GET", f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
            reply = json.load(client.getresponse())
        assert reply["status"] == "success", reply
        return reply["data"]

    def query(self, expression, **parameters):
        return self.get("query", query=expression, **parameters)["result"]


class Cluster:
    """Two daemons and a publisher, scraped before and after some lookups, and a stopped daemon."""

    def __init__(self, lab, folder, exporter):
        self.folder = folder
        site = MapSite(lab)
        site.publisher.next_lease()
        self.publisher = site.publisher
        self.publisher.wait_until(lambda: self.publisher.metric("has_paths"), "its metrics")
        mapped, plain = site.daemon(2, fetch=False), lab.daemon(3)
        mapped.wait_for_log("using the fabric map of")
        self.daemons = {"mapped": mapped, "plain": plain, "stopped": lab.daemon(4, start=False)}
        self.prometheus = Prometheus(mapped.workspace, exporter, [*self.daemons, "publisher"])

        self.now = int(time.time()) - 60
        sent_before = self.scrape()
        cli(mapped, "query", "--no-table", *["node5"] * 20)
        cli(plain, "query", "--no-table", *["node5", "node6"] * 5, "lid:900", status=1)
        self.now += 60
        self.sent = self.scrape() - sent_before

    def scrape(self):
        """Waits until Prometheus has the present metrics. Returns their sum of SA queries.

        The samples are dated a minute apart, so that increase() has nothing to extrapolate.
        """
        texts = {
            name: cli(daemon, "metrics", status=(0, 3)).stdout
            for name, daemon in self.daemons.items()
        }
        texts["publisher"] = self.publisher.metrics_file.read_text()
        for name, text in texts.items():
            dated = re.sub(r"(?m)^\w.*", rf"\g<0> {self.now * 1000}", text)
            (self.folder / "draft").write_text(dated)
            (self.folder / "draft").replace(self.folder / name)
        scraped = " or ".join(
            f"timestamp(ibresolved_{name}) == {self.now}" for name in ("up", "publisher_master")
        )
        self.prometheus.wait_until(
            lambda: len(self.prometheus.query(scraped, time=self.now)) == len(texts), "a scrape"
        )
        counts = re.findall(r"(?m)^\w+_sa_queries_total\S* (\d+)$", "".join(texts.values()))
        return sum(map(int, counts))

    def run(self, target):
        ranges = dict.fromkeys(["__range", "__rate_interval"], "60001ms")
        expression = string.Template(target["expr"]).substitute(ranges)
        return self.prometheus.query(expression, time=self.now)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, new_module_lab):
    folder = tmp_path_factory.mktemp("textfiles")
    with serving(folder) as exporter:
        yield Cluster(new_module_lab(8), folder, exporter)


@pytest.mark.parametrize("title", PANELS)
def test_each_query_has_data(cluster, title):
    assert PANELS[title]["datasource"]["uid"] == "${datasource}"
    metrics = set(cluster.prometheus.get("label/__name__/values"))
    labels = set(cluster.prometheus.get("labels"))
    for target in PANELS[title]["targets"]:
        # An "or", a "by" or a "!=" would return data even for a misspelt name.
        assert set(re.findall(r"ibresolved_\w+", target["expr"])) <= metrics
        assert set(re.findall(r'\w+(?=[!=~]+")', target["expr"])) <= labels
        legend = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
        result = cluster.run(target)
        assert result, target["expr"]
        for series in result:
            assert set(series["metric"]) == legend
            assert math.isfinite(float(series["value"][1]))
        assert "instance" not in legend or target["expr"].startswith("topk(")


def test_the_headline_panels_give_what_happened(cluster):
    def shown(title):
        (series,) = cluster.run(*PANELS[title]["targets"])
        return float(series["value"][1])

    assert list(PANELS)[0] == "Net gain"
    assert [shown(f"Daemons {state}") for state in ("up", "down")] == [2, 1]
    assert shown("Unhealthy nodes") == 0
    answered, saved, sent = map(shown, ["Lookups answered", "SA queries saved", "SA queries sent"])
    assert (answered, saved, sent) == pytest.approx((30, 28, cluster.sent), rel=1e-3)
    assert shown("Net gain") == pytest.approx(answered - sent)
