"""Prometheus metrics. A process counts its own work; the state of the views is read from Redis at each scrape."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from prometheus_client import Counter, Gauge, Histogram, Metric, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from streamarm.log.ids import OUTCOME_NAMES
from streamarm.mining.lattice.certify import States

disable_created_metrics()  # type: ignore[no-untyped-call]

TOP_RULES = 10
_LONGEST_RULE_LABEL = 200
_QUICK = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10)

ROLES = Gauge("streamarm_role", "1 for each role of this process.", ["role"])
EVENTS_ACCEPTED = Counter("streamarm_events_accepted_total", "Events written to the log.", ["source"])
EVENTS_REJECTED = Counter("streamarm_events_rejected_total", "Events rejected and dead-lettered.", ["source"])
EVENTS_SKIPPED = Counter("streamarm_events_skipped_total", "Messages that a feed's mapping passed over.", ["source"])
LATENCY_SECONDS = Histogram(
    "streamarm_publish_latency_seconds",
    "From the arrival of a version's oldest new event to its publication.",
    ["view"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 10, 60, 600),
)
REQUESTS = Counter("streamarm_requests_total", "HTTP requests answered.", ["route", "code"])
REQUEST_SECONDS = Histogram("streamarm_request_duration_seconds", "Time to answer.", ["route"], buckets=_QUICK)
REQUESTS_DEFERRED = Counter("streamarm_requests_deferred_total", "Requests answered with 503.")
APPEND_SECONDS = Histogram("streamarm_append_duration_seconds", "Time to make one block durable.", buckets=_QUICK)
UPDATE_SECONDS = Histogram("streamarm_update_duration_seconds", "Time to read, count and publish.", ["view"])
INGEST_REFUSING = Gauge("streamarm_ingest_refusing", "1 while Redis is too full for events, or lacks its replica.")
KAFKA_STUCK = Gauge("streamarm_kafka_stuck_partitions", "Partitions that this process cannot read on.", ["topic"])
SUBSCRIBERS = Gauge("streamarm_subscribers", "Open connections to /v1/updates.")

for _source in ("http", "redis", "kafka"):
    for _counter in (EVENTS_ACCEPTED, EVENTS_REJECTED, EVENTS_SKIPPED):
        _counter.labels(_source)

_OF_THE_STORE = {
    "log_end": ("log_position", "Events that have entered the log."),
    "memory": ("redis_memory_bytes", "Memory that Redis uses."),
    "memory_limit": ("redis_memory_limit_bytes", "Memory that Redis may use. Ingest pauses at 80% of it."),
    "reserved": ("redis_reserved_bytes", "Memory in Redis that is set aside for what the views store."),
    "dead_letters": ("dead_letters", "Dead letters that are kept."),
    "stream_backlog": ("stream_backlog_events", "Stream entries that are not logged yet."),
    "scheduled": ("scheduled_events", "Events that wait for their time."),
    "kafka_lag": ("kafka_lag_records", "Records behind, as of each partition's last fetch."),
}
_OF_THE_PROGRESS = {
    "position": ("view_position", "The log position that the view reflects."),
    "lag": ("lag_events", "Logged events that no version reflects yet."),
    "has_miner": ("miner_up", "1 while a miner holds the view's lease."),
    "has_failed": ("view_failed", "1 from a failure of the view until it publishes again."),
}
_GAUGES = {
    "version": ("version", "The latest version's number."),
    "baskets": ("window_baskets", "Baskets in the window."),
    "total": ("rules", "Strong rules."),
    "itemsets": ("itemsets", "Frequent itemsets."),
    "min_count": ("threshold_baskets", "Baskets that a frequent itemset must be in."),
    "limited": ("limited", "1 while the budget tightens the thresholds."),
    "members": ("members", "Views that a split view has made."),
}
_COUNTERS = {
    "failures": ("view_failures", "Times that mining the view has failed."),
    "full_passes": ("full_passes", "Completed full passes."),
    "mismatches": ("full_pass_mismatches", "Itemsets that a full pass found wrong, and repaired."),
}


_WORK = ("samples", "promotions", "reshapes", "backfills", "urgent_backfills", "remines")

Fields = Mapping[str, Any]


class StoreMetrics(Collector):
    """One scrape's worth. `store` is None when Redis does not answer. A view has a status once it has published."""

    def __init__(
        self, store: Mapping[str, int] | None, progresses: Sequence[Fields] = (), statuses: Sequence[Fields] = ()
    ) -> None:
        self._store, self._progresses, self._statuses = store, progresses, statuses

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("streamarm_redis_up", "1 if Redis answers.", self._store is not None)
        if not self._store:
            return
        for field, (name, documentation) in _OF_THE_STORE.items():
            yield GaugeMetricFamily(f"streamarm_{name}", documentation, self._store[field])
        yield CounterMetricFamily(
            "streamarm_kafka_lost_records", "Deleted before they were read.", self._store["kafka_lost"]
        )
        yield CounterMetricFamily(
            "streamarm_trimmed_early_events", "Dropped within their 7 days of grace.", self._store["trimmed_early"]
        )
        for kind, fields, views in (
            (GaugeMetricFamily, _OF_THE_PROGRESS, self._progresses),
            (GaugeMetricFamily, _GAUGES, self._statuses),
            (CounterMetricFamily, _COUNTERS, self._statuses),
        ):
            for field, (name, documentation) in fields.items():
                family = kind(f"streamarm_{name}", documentation, labels=["view"])
                for view in views:
                    family.add_metric([view["view"]], float(view[field]))
                yield family
        yield from self._tallies()
        yield from self._times()
        yield self._top_rules()

    def _tallies(self) -> Iterator[Metric]:
        outcomes = CounterMetricFamily("streamarm_event_outcomes", "What became of events.", labels=["view", "outcome"])
        yield self._by_key(outcomes, "outcomes", OUTCOME_NAMES)
        states = GaugeMetricFamily("streamarm_candidates", "Candidates in each DIC state.", labels=["view", "state"])
        yield self._by_key(states, "candidates", States._fields)
        work = CounterMetricFamily(
            "streamarm_lattice_operations", "Samples, promotions and back-fills of candidates.", labels=["view", "kind"]
        )
        yield self._by_key(work, "work", _WORK)
        churn = CounterMetricFamily("streamarm_rule_changes", "Rules in deltas.", labels=["view", "change"])
        yield self._by_key(churn, "churn", ("added", "changed", "removed"))

    def _by_key(self, family: GaugeMetricFamily | CounterMetricFamily, field: str, keys: Iterable[str]) -> Metric:
        """A series starts at zero, or `increase` would miss its first event."""
        for status in self._statuses:
            for key, value in (dict.fromkeys(keys, 0) | status[field]).items():
                family.add_metric([status["view"], key], value)
        return family

    def _times(self) -> Iterator[Metric]:
        published, passed, took = (
            GaugeMetricFamily(f"streamarm_{name}_seconds", documentation, labels=["view"])
            for name, documentation in (
                ("version_timestamp", "When the latest version was published."),
                ("full_pass_timestamp", "When the last full pass ended."),
                ("full_pass_duration", "How long the last full pass took."),
            )
        )
        for status in self._statuses:
            published.add_metric([status["view"]], datetime.fromisoformat(status["at"]).timestamp())
            if last := status["last_full_pass"]:
                passed.add_metric([status["view"]], datetime.fromisoformat(last["at"]).timestamp())
                took.add_metric([status["view"]], last["seconds"])
        yield from (published, passed, took)

    def _top_rules(self) -> Metric:
        top = GaugeMetricFamily(
            "streamarm_top_rule", f"The {TOP_RULES} rules with most leverage.", labels=["view", "rule", "measure"]
        )
        for status in self._statuses:
            for text, rule in {_text(rule): rule for rule in reversed(status["top"])}.items():
                for measure in ("support", "confidence", "lift"):
                    top.add_metric([status["view"], text, measure], getattr(rule, measure))
        return top


def _text(rule: Any) -> str:
    sides = (getattr(rule, f"{side}_names", getattr(rule, side)) for side in ("antecedent", "consequent"))
    return " => ".join(map(", ".join, sides))[:_LONGEST_RULE_LABEL]
