"""A bot that polls Telegram, with aiogram or python-telegram-bot."""

from nebula_review.engine.base.facts import Claim
from nebula_review.engine.frameworks._sources import unfollowed_library
from nebula_review.engine.model.programs import ABORTS, DRAINS, Program, Role
from nebula_review.engine.runtimes import Launch
from nebula_review.engine.runtimes._shapes import handles

_CUTS = Claim("aiogram does not wait for the updates that it is handling.", ("aiogram.stop",))


def polling_bot(launch: Launch, name: str, package: str) -> Program:
    source, reaction = ("aiogram.stop", ABORTS) if package == "aiogram" else ("telegram.stop", DRAINS)
    return Program(
        runtime="python-bot",
        name=name,
        role=Role.WORKER,
        where=launch.where,
        signals=handles(source, SIGTERM=reaction, SIGINT=reaction),
        overlap=Claim("Telegram refuses one of two pollers, so they must not overlap.", ("telegram.conflict",)),
        runs_alone="Telegram lets only one instance poll",
        costs=(_CUTS,) if package == "aiogram" else (),
        gaps=(unfollowed_library(package, launch.where),),
    )
