"""The start scripts of Heroku's PHP buildpack, which run php-fpm behind nginx or Apache."""

from nebula_review.engine.base.facts import Origin
from nebula_review.engine.model.programs import DRAINS, IGNORES, Drain, Program
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._options import environ_of
from nebula_review.engine.runtimes._shapes import handles, web_server


@runtime("heroku-php-apache", "heroku-php-nginx")
def heroku_php(launch: Launch) -> Program:
    signals = handles("heroku.php", SIGTERM=DRAINS.replace(reraises=True), SIGINT=IGNORES)
    # Its children then act on a signal that the platform sends to them too.
    if environ_of(launch.context).text("HEROKU_PHP_GRACEFUL_SIGTERM") == "0":
        signals = signals.replace(origin=Origin.UNKNOWN)
    return web_server(launch, "php-heroku", launch.argv[0].rpartition("/")[2], signals, Drain())
