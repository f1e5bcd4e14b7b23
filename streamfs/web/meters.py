"""The API's own Prometheus metrics. Their labels are route names and statuses, never a client's text."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest


class Meters:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        requests = Counter(
            "streamfs_http_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        seconds = Histogram(
            "streamfs_http_request_seconds",
            "The time to answer, with any wait for a change.",
            ["route"],
            buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10),
            registry=registry,
        )
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)

    def record(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)
