"""Write the dashboards: `python deploy/grafana/build.py [FOLDER]`.

Every api process reports the same store and views, hence `max`. Each process counts its own work, hence `sum`.
"""

import sys
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.common import BigValueGraphMode
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = model.DataSourceRef(type_val="prometheus", uid="${source}")
VIEW = 'view="$view"'


def of_view(metric: str, by: str = "") -> str:
    return f"max by ({by}) (streamarm_{metric}{{{VIEW}}})"


def rate_of_view(metric: str, by: str, among: str = "") -> str:
    return f"max by ({by}) (rate(streamarm_{metric}_total{{{VIEW}{among}}}[$__rate_interval]))"


def rate_of_processes(metric: str, by: str = "") -> str:
    return f"sum by ({by}) (rate(streamarm_{metric}_total[$__rate_interval]))"


def quantile(share: float, metric: str, among: str = "", by: str = "le") -> str:
    buckets = f"streamarm_{metric}_seconds_bucket{{{among}}}"
    return f"histogram_quantile({share}, sum by ({by}) (rate({buckets}[$__rate_interval])))"


def quantiles(metric: str, among: str = "") -> dict[str, str]:
    return {"median": quantile(0.5, metric, among), "99%": quantile(0.99, metric, among)}


def top(measure: str) -> str:
    return f'max by (rule) (streamarm_top_rule{{{VIEW}, measure="{measure}"}})'


def queries(by_legend: dict[str, str]) -> list[prometheus.Dataquery]:
    return [
        prometheus.Dataquery().ref_id(letter).expr(expression).legend_format(legend)
        for letter, (legend, expression) in zip(ascii_uppercase, by_legend.items(), strict=False)
    ]


def graph(title: str, unit: str, by_legend: dict[str, str], width: int = 8) -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True)
    panel = timeseries.Panel().title(title).datasource(SOURCE).targets(queries(by_legend))
    return panel.unit(unit).min(0).fill_opacity(8).legend(legend).span(width).height(8)


def figure(title: str, expression: str, unit: str = "short", red_from: float | None = None) -> stat.Panel:
    steps = [model.Threshold(color="text" if red_from is None else "green")]
    steps += [] if red_from is None else [model.Threshold(value=red_from, color="red")]
    panel = stat.Panel().title(title).datasource(SOURCE).with_target(queries({title: expression})[0].instant())
    panel.thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    return panel.unit(unit).graph_mode(BigValueGraphMode.NONE).span(4).height(4)


def top_rules() -> table.Panel:
    targets = queries({measure: top(measure) for measure in ("support", "confidence", "lift")})
    names = {"rule": "Rule", "Value #A": "Support", "Value #B": "Confidence", "Value #C": "Lift"}
    panel = table.Panel().title("The ten rules with most leverage").datasource(SOURCE).decimals(2).span(24).height(11)
    panel.targets([target.instant().format(PromQueryFormat.TABLE) for target in targets])
    panel.with_transformation(model.DataTransformerConfig(id_val="merge", options={}))
    columns = {"excludeByName": {"Time": True}, "renameByName": names}
    panel.with_transformation(model.DataTransformerConfig(id_val="organize", options=columns))
    for share in ("Support", "Confidence"):
        panel.override_by_name(share, [model.DynamicConfigValue(id_val="unit", value="percentunit")])
    return panel.sort_by([common.TableSortByFieldState().display_name("Lift").desc(True)])


def board(name: str, rows: dict[str, list[Any]]) -> model.Dashboard:
    views = dashboard.QueryVariable("view").label("View").datasource(SOURCE)
    views.query("label_values(streamarm_miner_up, view)").refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
    views.current(model.VariableOption(text="default", value="default"))
    others = dashboard.DashboardLink("streamarm").type(model.DashboardLinkType.DASHBOARDS).tags(["streamarm"])
    built = dashboard.Dashboard(f"streamarm {name}").uid(f"streamarm-{name}").tags(["streamarm"])
    built.refresh("15s").time("now-1h", "now").tooltip(model.DashboardCursorSync.CROSSHAIR)
    built.with_variable(dashboard.DatasourceVariable("source").label("Source").type("prometheus")).with_variable(views)
    built.link(others.include_vars(True).keep_time(True))
    for title, panels in rows.items():
        built.with_row(dashboard.Row(title))
        for panel in panels:
            built.with_panel(panel)
    finished = built.build()
    for number, panel in enumerate(finished.panels or [], 1):
        panel.id_val = number
    return finished


def operations() -> dict[str, list[Any]]:
    memory = {"used": "max(streamarm_redis_memory_bytes)", "limit": "max(streamarm_redis_memory_limit_bytes)"}
    memory["set aside for views"] = "max(streamarm_redis_reserved_bytes)"
    backlog = {"Redis stream": "max(streamarm_stream_backlog_events)", "Kafka": "max(streamarm_kafka_lag_records)"}
    refused = {
        "rejected, {{source}}": rate_of_processes("events_rejected", "source"),
        "skipped, {{source}}": rate_of_processes("events_skipped", "source"),
        "requests deferred": rate_of_processes("requests_deferred"),
    }
    dropped = {"dead letters": "max(streamarm_dead_letters)", "lost": "max(streamarm_kafka_lost_records_total)"}
    mismatches = f"max(increase(streamarm_full_pass_mismatches_total{{{VIEW}}}[$__range]))"
    return {
        "Fresh and right": [
            figure("Views without a miner", "sum(1 - max by (view) (streamarm_miner_up))", red_from=1),
            figure("Events behind", of_view("lag_events"), red_from=100_000),
            figure("Since the last version", f"time() - {of_view('version_timestamp_seconds')}", "s"),
            figure("Since the last full pass", f"time() - {of_view('full_pass_timestamp_seconds')}", "s"),
            figure("Mismatches", mismatches, red_from=0.5).decimals(0),
            figure("Limited", of_view("limited"), "bool_yes_no", red_from=1),
            figure("Failed views", "sum(max by (view) (streamarm_view_failed))", red_from=1),
            figure("Refusing events", "max(streamarm_ingest_refusing)", "bool_yes_no", red_from=1),
            figure("Kafka is away", "1 - min(streamarm_kafka_up) or vector(0)", "bool_yes_no", red_from=1),
            figure("Since Kafka was polled", "time() - min(streamarm_kafka_poll_timestamp_seconds) or vector(0)", "s"),
            figure("Trimmed early", "max(increase(streamarm_trimmed_early_events_total[$__range]))", red_from=0.5),
            figure("Scheduled events", "max(streamarm_scheduled_events)"),
        ],
        "Ingest": [
            graph("Events accepted", "cps", {"{{source}}": rate_of_processes("events_accepted", "source")}),
            graph("Waiting at the source", "short", backlog),
            graph("Time to make a block durable", "s", quantiles("append_duration")),
            graph("Outcomes", "cps", {"{{outcome}}": rate_of_view("event_outcomes", "outcome")}),
            graph("Refused", "cps", refused),
            graph("Dead letters, and records lost to Kafka's retention", "short", dropped),
            graph(
                "Stuck Kafka partitions",
                "short",
                {"{{topic}}": "sum by (topic) (streamarm_kafka_stuck_partitions) or vector(0)"},
            ),
        ],
        "Mining": [
            graph("From event to publication", "s", quantiles("publish_latency", VIEW)),
            graph("Time for one update", "s", quantiles("update_duration", VIEW)),
            graph("Events behind, by view", "short", {"{{view}}": "max by (view) (streamarm_lag_events)"}),
            graph("Candidates by DIC state", "short", {"{{state}}": of_view("candidates", "state")}),
            graph("Promotions and back-fills", "ops", {"{{kind}}": rate_of_view("lattice_operations", "kind")}),
            graph("Time for a full pass", "s", {"last pass": of_view("full_pass_duration_seconds")}),
        ],
        "Serving": [
            graph("Requests", "reqps", {"{{code}}": rate_of_processes("requests", "code")}),
            graph("Time to answer, 99%", "s", {"{{route}}": quantile(0.99, "request_duration", by="route, le")}),
            graph("Subscribers over HTTP", "short", {"subscribers": "sum(streamarm_subscribers)"}),
        ],
        "Resources": [
            graph("Redis memory", "bytes", memory),
            graph("Process memory", "bytes", {"{{instance}}": "process_resident_memory_bytes and streamarm_redis_up"}),
            graph(
                "Cores in use",
                "short",
                {"{{instance}}": "rate(process_cpu_seconds_total[$__rate_interval]) and streamarm_redis_up"},
            ),
        ],
    }


def rules() -> dict[str, list[Any]]:
    churn = rate_of_view("rule_changes", "change", ', change!="changed"')
    return {
        "Now": [
            figure("Rules", of_view("rules")),
            figure("Frequent itemsets", of_view("itemsets")),
            figure("Baskets in the window", of_view("window_baskets")),
            figure("Baskets that a rule needs", of_view("threshold_baskets")),
            figure("Members of the split", of_view("members")),
            figure("Limited", of_view("limited"), "bool_yes_no", red_from=1),
            top_rules(),
        ],
        "Over time": [
            graph("Rules and itemsets", "short", {"rules": of_view("rules"), "itemsets": of_view("itemsets")}),
            graph("Rules that came and went", "cpm", {"{{change}}": f"60 * {churn}"}),
            graph("Window", "short", {"baskets": of_view("window_baskets")}),
            graph("Confidence of the top rules", "percentunit", {"{{rule}}": top("confidence")}, width=12),
            graph("Lift of the top rules", "short", {"{{rule}}": top("lift")}, width=12),
        ],
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "dashboards"
    for make in (operations, rules):
        text = JSONEncoder(sort_keys=True, indent=1).encode(board(make.__name__, make()))
        (folder / f"{make.__name__}.json").write_text(text + "\n")
