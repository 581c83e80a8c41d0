"""What PHP's command-line programs share."""

from nebula_review.engine.base.facts import YES_OR_NO, Fact, Question, assumed, default, is_yes
from nebula_review.engine.model.deployment import Argv
from nebula_review.engine.model.programs import SIGNALS, Signals
from nebula_review.engine.runtimes import Launch

# These take their value as the next word.
PHP_OPTIONS = ("-c", "-d", "-z", "--define", "--php-ini")
_PCNTL = Question(
    "php-pcntl",
    "Does the app's PHP have the pcntl extension?",
    "Without it a worker neither stops gracefully nor enforces a timeout.",
    "choice",
    YES_OR_NO,
    settled_by="Dockerfile",
)


def after_script(argv: Argv, script: str) -> int | None:
    """Where the arguments of this script begin. None if PHP runs another."""
    for index, word in enumerate(argv):
        if word.rpartition("/")[2] == script:
            return index + 1
        is_option = word.startswith("-") or word == "php-cli" or argv[index - 1] in PHP_OPTIONS
        if index and not is_option:
            return None
    return None


def has_pcntl(launch: Launch) -> Fact[bool | None]:
    fact = launch.context.image.has("pcntl")
    if fact.value is None:
        fact = assumed(True, "pcntl", "The app's PHP has the pcntl extension.", "laravel.worker.pcntl")
    return launch.context.apply_answer(fact, _PCNTL, is_yes)


def if_missing(pcntl: Fact[bool | None]) -> Fact[bool | None] | None:
    return pcntl if pcntl.certain and not pcntl.value else None


def signals_with(pcntl: Fact[bool | None], handled: Signals, source: str) -> Fact[Signals]:
    """PHP can handle no signal without pcntl."""
    if not handled or (pcntl.certain and pcntl.value):
        return default(handled, SIGNALS, source)
    return pcntl.to({} if if_missing(pcntl) else handled, SIGNALS).replace(source=source)
