"""What one person waits for."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

from benchmarks import inputs
from benchmarks.command_line import dclint
from benchmarks.measuring import Cost, Trial, compare, heading, medians, process, row, timed
from benchmarks.people import Person, UnexpectedReplyError
from benchmarks.repositories import REPOSITORIES
from benchmarks.set_ups import PRODUCTION, SERVE, SET_UPS, people, running
from tests.support.servers import Service

APPS = 8


def verdicts(scratch: Path) -> None:
    heading("Upload to finished verdict page, against dclint on 4 workloads")
    for set_up in SET_UPS:
        with running(set_up, scratch) as service:
            [person] = people(service, 1)
            trials = {
                "ours": timed(partial(_reviewed, person, "shop", inputs.EXAMPLE_SERVICE)),
                "dclint": dclint(inputs.compose(1), scratch),
            }
            compare(f"The example service, {set_up}", *medians(trials, 9).values(), 1 / 2)


def large_review(scratch: Path) -> None:
    heading("A review of 640 processes, against the example service")
    for set_up in SET_UPS:
        with running(set_up, scratch) as service:
            [person] = people(service, 1)
            large = _uses(service, person, "large", inputs.compose(160), scratch)
            small = _uses(service, person, "small", inputs.EXAMPLE_SERVICE, scratch)
            for (what, of_large, runs, most), (_, of_small, _, _) in zip(large, small, strict=True):
                compare(f"{what}, {set_up}", *medians({"large": of_large, "small": of_small}, runs).values(), *most)


def zips(scratch: Path) -> None:
    heading("Upload to verdict for a real app's zip, in a new project")
    chosen = {name: REPOSITORIES[name] for name in ("Pixelfed (Laravel)", "Docmost (NestJS)")}
    archives = {name: inputs.zipped(repository.checkout()) for name, repository in chosen.items()}
    projects = (f"app{number}" for number in count())

    def review(person: Person, name: str) -> None:
        person.verdict(person.upload_zip(next(projects), archives[name], chosen[name].configs))

    with running(SERVE, scratch) as service:
        [person] = people(service, 1)
        for name, cost in medians({name: timed(partial(review, person, name)) for name in chosen}).items():
            row(f"{name}, {len(archives[name]) >> 20} MiB, {SERVE}", cost)


def imports(scratch: Path) -> None:
    heading("Importing 10,000 deploys, against 1,000")
    with running(PRODUCTION, scratch) as service:
        [person] = people(service, 1)
        [small] = medians({"small": _import(service, person, 1_000)}, 3).values()
        compare(PRODUCTION, _import(service, person, 10_000)(), small, 12, 12)


def _reviewed(person: Person, project: str, files: inputs.Files) -> tuple[str, str]:
    review = person.upload(project, files)
    return review, person.verdict(review)


def _uses(
    service: Service, person: Person, project: str, files: inputs.Files, scratch: Path
) -> Iterator[tuple[str, Trial, int, tuple[float, ...]]]:
    """Each with how often to time it, and its target."""
    yield "Upload to verdict", timed(partial(_reviewed, person, project, files)), 1, ()
    folder = Path(mkdtemp(dir=scratch))
    push = ["nebula-review", "push", inputs.write(files, folder), f"--project={project}", "--wait=verdict"]
    yield "`push --wait verdict`", process(push, folder, service.client_environment(person.account)), 1, ()

    [(name, text)] = files.items()
    review, page = _reviewed(person, project, {name: text.replace("--timeout=", "--timeout=1", 1)})
    yield "Review page", timed(partial(person.get, review)), 15, (3,)

    def approval() -> Cost:
        cost = timed(partial(person.approve, review, page))()
        person.withdraw(review, page)
        return cost

    yield "One approval", approval, 15, (3,)
    yield "Comparison", timed(partial(person.get, f"/projects/{project}/compare/")), 3, ()
    yield "Report download", timed(partial(person.get, f"{review}download/report")), 3, ()
    person.post(f"{review}approve-safe/")
    yield "Patch download", timed(partial(person.get, f"{review}download/patch")), 1, ()


def _import(service: Service, person: Person, size: int) -> Trial:
    """Memory is the sum of the peaks of the web server's processes so far, so the smaller import goes first."""
    body, numbers = inputs.deployments(range(size), APPS).decode(), count()

    def send(project: str) -> None:
        history = person.post(f"/projects/{project}/deploys/import/", **{"upload-file": ("deploys.json", body)})
        if f"{size} deploys added" not in person.get(history).replace(",", ""):
            raise UnexpectedReplyError(f"{history} does not show the import")

    def trial() -> Cost:
        project = f"history-{size}-{next(numbers)}"
        _reviewed(person, project, inputs.nebulactrl(APPS))
        return timed(partial(send, project))()._replace(mib=_peak_mib(service.web.popen.pid))

    return trial


def _peak_mib(pid: int) -> float:
    own = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024
    listings = Path(f"/proc/{pid}/task").glob("*/children")
    return own + sum(_peak_mib(int(child)) for listing in listings for child in listing.read_text().split())
