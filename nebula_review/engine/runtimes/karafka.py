"""Karafka's server, which takes messages from Kafka."""

from nebula_review.engine.base.facts import Claim, default
from nebula_review.engine.model.programs import DRAINS, Drain, Fate, Limit, Program, Role, Work
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._options import unless_overridden
from nebula_review.engine.runtimes._ruby import settings_in, unread_jobs
from nebula_review.engine.runtimes._shapes import ask_longest, handles

_TIMEOUT = "karafka.timeout"
_KILLED = Claim("Kafka offers a killed message again, from the last offset that was committed.")


@runtime("karafka")
def karafka(launch: Launch) -> Program | None:
    if launch.argv[1:2] not in (("server",), ("s",)):
        return None
    file = launch.context.files.read("karafka.rb")
    if written := settings_in(launch, file).get("config.shutdown_timeout"):
        limit = Limit(written.cast(lambda milliseconds: milliseconds / 1000).limit(_TIMEOUT).seconds)
    else:
        stock = default(60.0, "`shutdown_timeout`", _TIMEOUT, launch.where)
        limit = Limit(unless_overridden(stock, None if file else "karafka.rb"))
    longest = ask_longest(launch, "message", "Karafka ends a consumer that outlasts its `shutdown_timeout`.")
    return Program(
        runtime="karafka",
        name="Karafka",
        role=Role.WORKER,
        where=launch.where,
        signals=handles("karafka.stop", SIGTERM=DRAINS, SIGINT=DRAINS, SIGQUIT=DRAINS),
        overlap=Claim("Kafka gives each partition to one consumer of a group, so old and new ones can overlap."),
        work=Work("message", longest, Fate.RERUN, _KILLED),
        drain=Drain(limit),
        gaps=unread_jobs(launch, "karafka"),
    )
