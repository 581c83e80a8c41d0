"""Checks an upload before it is stored: whether it can be reviewed, and which of its files the review needs."""

import posixpath
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from nebula_review import engine, rendering
from nebula_review.engine import TEAM_FILE_NAME, Answer, Declaration, Inputs, Model, UnreadableError, read_team_file
from nebula_review.projects.intake.code import Code, CodeState, SentRelease, changed_code_in, code_in, unpack
from nebula_review.projects.intake.contents import Contents, UploadError, read_and_keep
from nebula_review.projects.intake.paths import clean_path
from nebula_review.projects.intake.tree import is_partial
from nebula_review.projects.intake.upload import Upload, arrange
from nebula_review.sandbox.jobs import save_model
from nebula_review.sandbox.storable import storable


class Survey(NamedTuple):
    contents: Contents
    services: Sequence[str]  # may be empty unless the caller set `wants_services`
    answers: Sequence[Answer]  # those of nebula-review.toml
    waivers: Sequence[dict[str, object]]
    app_folders: Sequence[str] = ()
    borrowed: frozenset[str] = frozenset()  # app files that were read only to learn how an image is built
    code: Code = Code(CodeState.NONE)
    is_partial: bool = False  # `code` is only the files that were sent, and not a whole app
    previous: Code = Code(CodeState.NONE)
    previous_name: str = ""
    model: bytes = b""  # if the files had to be read and the caller set `saves_model`; it spares the review that work


def survey(
    sent: Upload | Contents,
    earlier: Contents,
    answers: Sequence[Answer],
    wants_services: bool = False,
    release: SentRelease | None = None,
    programs: Sequence[Declaration] = (),
    saves_model: bool = False,
) -> Survey | UploadError:
    """`Contents` need no arranging. An UploadError is returned, since an exception cannot leave the sandbox."""
    try:
        with ExitStack() as stack:
            if isinstance(sent, Contents):
                inputs = sent.inputs(answers)._replace(programs=programs)
                return _with_release(_survey(inputs, wants_services, saves_model), release)
            arranged = arrange(sent, earlier, stack)
            found = _survey(arranged.inputs._replace(answers=answers, programs=programs), wants_services, saves_model)
            found = found._replace(contents=arranged.account_for(found.contents, found.borrowed))
            if is_partial(arranged.folders):
                return found._replace(code=changed_code_in(arranged.inputs.tree), is_partial=True)
            return found._replace(code=code_in(arranged.inputs.tree, found.app_folders))
    except UploadError as error:
        return error
    except UnreadableError as error:
        return UploadError.of(error.problem)


def _with_release(found: Survey, release: SentRelease | None) -> Survey:
    if release is None:
        has_app = found.app_folders and found.contents.app_files
        return found._replace(code=Code(CodeState.NOT_SENT)) if has_app else found
    found = found._replace(code=unpack("code", release.code, release.folders), previous_name=release.previous_name)
    return found._replace(previous=unpack("previous", release.previous, release.folders))


def _survey(inputs: Inputs, wants_services: bool, saves_model: bool) -> Survey:
    team_path = posixpath.join(posixpath.dirname(inputs.configs[0].name), TEAM_FILE_NAME)
    team_data = inputs.tree.read(team_path)
    # The team file's policy is ignored here, or an author could lower the bar for their own revision.
    team = read_team_file(team_path, team_data or b"")
    inputs = inputs._replace(answers=[*inputs.answers, *team.answers])
    has_app_files = bool({*inputs.tree.paths()} - {team_path, *(config.name for config in inputs.configs)})
    is_rendered = rendering.needs_rendering(inputs)
    if has_app_files or wants_services or is_rendered:
        # The review renders a chart again, to try each change on it.
        saves_model &= not is_rendered
        model, app_files = read_and_keep(inputs, with_renderings=True, for_report=saves_model)
        services, folders = _services(inputs, model), engine.app_folders(model)
        saved, borrowed = save_model(inputs, model) if saves_model else b"", model.borrowed
    # With no files to choose among, the long part of reading can wait for a worker.
    elif problem := engine.precheck(inputs):
        raise UploadError.of(problem)
    else:
        services, folders, app_files, saved, borrowed = [], [], {}, b"", frozenset()
    team_files = {} if team_data is None else {team_path: team_data}
    # Putting a file under its archive's name, or beside the config, has made its path longer.
    for path in (*app_files, *team_files, *(config.name for config in inputs.configs)):
        clean_path(path)
    contents = Contents(inputs.configs, app_files, team_files, inputs.apps, inputs.whole_apps)
    answers = [Answer(*storable(answer)) for answer in team.answers]
    waivers = [storable(waiver._asdict()) for waiver in team.waivers]
    return Survey(contents, services, answers, waivers, folders, borrowed, model=saved)


def _services(inputs: Inputs, model: Model) -> list[str]:
    """Those that have a process. Raises UploadError if the model cannot be reviewed."""
    if model.platform is None:
        raise UploadError.of(model.problems[0])
    declared = {service.name for environment in model.platform.environments for service in environment.services}
    if strays := inputs.apps.keys() - declared - {None}:
        raise UploadError(f"The config has no service {strays.pop()}, so it cannot have an app folder.")
    return list(dict.fromkeys(workload.service.name for workload in model.workloads))
