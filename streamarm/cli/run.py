"""`streamarm run`."""

from contextlib import suppress
from typing import Any

import click

from streamarm.cli.groups import store_options, view_options
from streamarm.cli.options import DEFAULT_ADDRESS, Interval, config_option, setting
from streamarm.errors import InputError
from streamarm.mining.registry import ALGORITHMS
from streamarm.settings import known_keys
from streamarm.times import Span
from streamarm.tokens import tokens_of_environment
from streamarm.views.spec import DEFAULT_VIEW, VIEW_SETTINGS, ViewSpec, view_name
lazy from streamarm.events.feeds.feed import Feed
lazy from streamarm.events.feeds.mapping import mapping_of
lazy from streamarm.files.options import catalogue_of, view_of
lazy from streamarm.kafka.cluster import Cluster, topic_name
lazy from streamarm.kafka.registry import Registry
lazy from streamarm.roles import daemon, logs
lazy from streamarm.roles.daemon import Companion
lazy from streamarm.roles.digest_settings import Digest
lazy from streamarm.roles.settings import Mining, Settings

ROLES = ("ingest", "miner", "api")


@click.command()
@config_option(sets_defaults=True)
@setting("--listen", default=DEFAULT_ADDRESS, metavar="HOST:PORT", help="Beyond loopback, set STREAMARM_TOKEN.")
@store_options
@setting("--kafka", metavar="HOST:PORT", help="Brokers, or a kafka:// URL with TLS and a login.")
@setting("--topic", multiple=True, metavar="NAME", help="Read events from this topic. Repeatable.")
@setting("--schema-registry", metavar="URL", help="Where the schemas of Avro, Protobuf and framed JSON records are.")
@setting("--rules-topic", metavar="NAME", help="With --kafka, publish here; or off.  [default: PREFIX.rules]")
@setting("--feed", multiple=True, metavar="PRESET", help="Take this preset's messages, without a table in the file.")
@view_options(setting, ViewSpec)
@setting("--retention", help="Keep this much of the log, instead of the longest window ever used.")
@setting(
    "--publish-every", type=Interval(), default="100ms", help="Least time between versions, unless a reader waits."
)
@setting("--checkpoint-every", type=Interval(), default="30s", help="How often candidates and counts are stored.")
@setting("--history-every", type=Interval(), default="1m", help="How often a version joins the history of 60, or off.")
@setting("--full-pass-every", type=Interval(), default="10m", help="How often the rules are confirmed, or off.")
@setting("--full-pass-algorithm", type=click.Choice(ALGORITHMS, False), default="fp-growth")
@setting("--role", type=click.Choice(ROLES, False), multiple=True, help="Run only this part. Repeatable.")
@setting("--log-format", type=click.Choice(["text", "json"], False), default="text")
@setting("--accept-data-loss", is_flag=True, help="Use a Redis that may lose acknowledged baskets.")
def run(**options: Any) -> None:
    """Run the daemon.

    Each flag can also be a variable (STREAMARM_MIN_SUPPORT) or a line of the file (min_support = "1%").
    """
    serve(options)


def serve(options: dict[str, Any], companion: Companion | None = None) -> None:
    with suppress(KeyboardInterrupt):
        settings = settings_of(options)
        logs.configure(options["log_format"])
        daemon.run(settings, lambda: settings_of(options | {"config": options["config"].again()}), companion)


def settings_of(options: dict[str, Any]) -> Settings:
    views, config = _views(options), options["config"]
    feeds = {name: Feed(name, mapping_of(name, config.feeds)) for name in (*config.feeds, *options["feed"])}
    topics: dict[str, Feed | None] = {topic_name(name): None for names in options["topic"] for name in names.split(",")}
    topics |= {topic_name(name): feed for feed in feeds.values() for name in feed.mapping.topics}
    rules_topic = options["rules_topic"] or f"{options['prefix'].strip('{}')}.rules"
    is_relayed = bool(options["kafka"]) and rules_topic != "off"
    if (topics or options["rules_topic"] not in (None, "off")) and not options["kafka"]:
        raise InputError("a topic needs --kafka")
    if options["schema_registry"] and not options["kafka"]:
        raise InputError("--schema-registry needs --kafka")
    if is_relayed and topic_name(rules_topic) in topics:
        raise InputError(f"{rules_topic} cannot be both a topic of events and the --rules-topic")
    if options["checkpoint_every"] is None:
        raise InputError("checkpoint-every cannot be off: the log is only trimmed behind a checkpoint")
    if options["role"] and set(options["role"]) != set(ROLES) and not options["redis"]:
        raise InputError("--role needs --redis, so that the other roles can reach the same data")
    if len(set((tokens := tokens_of_environment()).values())) < len(tokens):
        raise InputError("two of the tokens are the same, so the lesser would allow too much")
    with_levels = next((view for view in views.values() if view.taxonomy.table.rows), views[DEFAULT_VIEW])
    catalogue = catalogue_of(options["catalogue"], with_levels)
    mining = Mining(
        views=views,
        retention=Span.parse("retention", options["retention"]) if options["retention"] else None,
        publish_seconds=options["publish_every"] or 0,
        checkpoint_seconds=options["checkpoint_every"],
        full_pass_seconds=options["full_pass_every"],
        full_pass_algorithm=options["full_pass_algorithm"],
        history_seconds=options["history_every"],
        is_relayed=is_relayed,
        costs=catalogue.costs if catalogue else {},
    )
    return Settings(
        mining=mining,
        roles=frozenset(options["role"] or ROLES),
        listen=options["listen"],
        data_dir=options["data_dir"],
        prefix=options["prefix"],
        accept_data_loss=options["accept_data_loss"],
        redis_url=options["redis"],
        tokens=tokens,
        kafka=Cluster.parse(options["kafka"]) if options["kafka"] else None,
        registry=_registry(options["schema_registry"]) if options["schema_registry"] else None,
        topics=topics,
        feeds=feeds,
        catalogue=catalogue,
        rules_topic=rules_topic if is_relayed else None,
        digests=[Digest.parse(name, table) for name, table in config.digests.items()],
    )


def _registry(url: str) -> Registry:
    try:
        from streamarm.kafka.registry import Registry
    except ImportError as error:
        raise InputError(
            f"--schema-registry needs the extra `registry`: pip install '.[registry]' ({error})"
        ) from error
    return Registry(url)


def _views(options: dict[str, Any]) -> dict[str, ViewSpec]:
    tables, flags = dict(options["config"].views), {key: options[key] for key in VIEW_SETTINGS}
    views = {
        DEFAULT_VIEW: view_of(tables.pop(DEFAULT_VIEW, {}) | {k: v for k, v in flags.items() if v not in (None, ())})
    }
    for name, table in tables.items():
        view_name(name)
        try:
            views[name] = view_of(known_keys(table, VIEW_SETTINGS, "the file"))
        except InputError as error:
            raise InputError(f"view {name}: {error}") from error
    return views
