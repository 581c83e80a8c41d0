import pytest

from nebula_review.engine.base.facts import Origin
from tests.support.engine import alarms, findings, read, review
from tests.support.laravel import config, deployment, job, program, questions

DEFAULTS = "['main' => ['connection' => 'redis', 'queue' => ['a', 'b'], 'timeout' => 60]]"
CLI = "FROM serversideup/php:8.4-cli\nCOPY . .\n"


def horizon(environments, more="", command="horizon", files=None):
    settings = config("horizon", f"['defaults' => {DEFAULTS}, 'environments' => {environments}, {more}]")
    return deployment(command, files=settings | (files or {}), dockerfile=CLI)


@pytest.mark.parametrize(
    ("environments", "queues", "wait"),
    [
        ("['production' => []]", [("a", "b")], 60),
        ("['production' => ['main' => ['timeout' => 80, 'queue' => ['c']]]]", [("c", "b")], 80),
        ("['prod*' => ['main' => ['queue' => 'c,d']], '*' => ['main' => ['timeout' => 1]]]", [("c", "d")], 60),
        ("['production' => ['slow' => ['connection' => 'redis', 'timeout' => 85]]]", [("a", "b"), ("default",)], 85),
        ("['production' => ['main' => ['maxProcesses' => 0]]]", [], None),
    ],
)
def test_the_environments_block_is_laid_over_the_defaults(environments, queues, wait):
    found = program(horizon(environments))
    assert [queue.names for queue in found.queues] == queues
    assert (found.drain.limit and found.drain.limit.seconds.value) == wait


def test_the_option_chooses_the_block():
    blocks = "['production' => [], 'night' => ['main' => ['timeout' => 70]]]"
    assert program(horizon(blocks, command="horizon --environment=night")).work.longest.value == 70


def test_no_block_is_one_finding_with_the_block_to_add():
    report = review(horizon("[\n'local' => []]", files=job("Export")))
    (finding,) = findings(report, "queue-not-consumed")
    assert "no block for the environment `production`" in finding["message"]
    assert "'production' => []," in str(report)


def test_blocks_that_cannot_be_read_ask():
    tree = horizon("Package::environments()", files=job("Export"))
    assert "horizon-timeout" in questions(tree)
    assert alarms(review(tree)) == []


def test_fast_termination_cuts_jobs_at_once():
    (finding,) = findings(
        review(horizon("['production' => []]", "'fast_termination' => true")), "inner-deadline-too-short"
    )
    assert finding["severity"] == "error"
    assert "`fast_termination`" in finding["message"]


def test_without_its_config_the_timeout_is_assumed():
    tree = deployment("horizon", {"APP_ENV": "staging"})
    assert program(tree).work.longest.origin is Origin.ASSUMED
    assert "horizon-timeout" in questions(tree)
    assert "queue-not-consumed" not in alarms(review(tree))


def test_supervisors_that_outlast_one_retry_after_get_one_finding():
    blocks = "['production' => ['main' => ['timeout' => 120], 'slow' => ['connection' => 'redis', 'timeout' => 900]]]"
    (finding,) = findings(review(horizon(blocks)), "redelivery-too-early")
    assert "may run 900 s" in finding["message"]


def test_each_environment_gets_its_own_block_though_they_share_their_files():
    blocks = "['staging' => ['main' => ['timeout' => 20]], 'production' => ['main' => ['timeout' => 80]]]"
    tree = horizon(blocks, "'env' => Stage::name()")
    tree["services.toml"] += "\n[environments.production]\n[environments.staging]\n"
    workers = [workload for workload in read(tree).workloads if workload.name == "worker"]
    longest = {own.environment.name: own.programs[0].program.work.longest.value for own in workers}
    assert longest == {"production": 80, "staging": 20}


def test_an_environment_that_we_cannot_see_is_taken_for_the_one_under_review():
    tree = horizon("['local' => [], 'production' => ['main' => ['timeout' => 80]]]", "'env' => Stage::name()")
    longest = program(tree).work.longest
    assert (longest.value, longest.origin, longest.note) == (
        80,
        Origin.ASSUMED,
        "Horizon's environment is `production`.",
    )
    assert [finding["severity"] for finding in findings(review(tree), "grace-too-short")] == ["warning"]


@pytest.mark.parametrize(("defaults", "wait"), [("", 60), ("'defaults' => [],", 30)])
def test_a_file_with_no_defaults_also_runs_horizons_stock_supervisor(defaults, wait):
    own = "['production' => ['main' => ['connection' => 'redis', 'queue' => ['a'], 'timeout' => 30]]]"
    tree = deployment("horizon", files=config("horizon", f"[{defaults} 'environments' => {own}]"))
    assert program(tree).drain.limit.seconds.value == wait
