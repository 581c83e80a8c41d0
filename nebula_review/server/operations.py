"""What `nebula-review admin` does. Each function is one command; what it returns is printed."""

from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import CommandError
from django.db import connection

from nebula_review import startup
from nebula_review.accounts.forms import PersonForm
from nebula_review.accounts.models import MAX_TOKEN_DAYS, User
from nebula_review.core import datafolder
from nebula_review.projects import members, people
from nebula_review.server import backups, rotation


def create_user(email: str, admin: bool) -> str:
    _prepare()
    form = PersonForm({"email": email, "is_admin": admin})
    if not form.is_valid():
        raise CommandError(form.errors["email"][0])
    return people.create(form.cleaned_data["email"], None, is_admin=admin)


def create_token(email: str, scope: str, days: int) -> str:
    if not 1 <= days <= MAX_TOKEN_DAYS:
        raise CommandError(f"--days must be from 1 to {MAX_TOKEN_DAYS}.")
    return people.create_token(_active_user(email), None, name="Made by an operator", scope=scope, days=days)


def reset_password(email: str) -> str:
    return people.password_link(_active_user(email), None)


def disable_user(email: str, new_admin: str | None) -> str:
    user = _user(email)
    successors = dict.fromkeys(members.projects_depending_on(user), _active_user(new_admin)) if new_admin else {}
    try:
        people.disable(user, None, successors)
    except ValidationError as error:
        raise CommandError(f"{error.message} Name another account with --new-admin EMAIL.") from None
    return f"{user.email} is signed out and has no tokens. Their history is kept."


def enable_user(email: str) -> str:
    user = _user(email)
    people.enable(user, None)
    return people.password_link(user, None)


def migrate() -> str:
    _migrate_if_needed()
    startup.verify()
    return "The database is up to date."


def backup(file: Path) -> str:
    _prepare()
    if not User.objects.exists():
        raise CommandError(
            "This database has no accounts, so it is not the one to back up. Check --data or DATABASE_URL."
        )
    backups.back_up(file)
    return f"Wrote {file}. You need the keys to restore it, and they are not in it. Keep a copy of them somewhere else."


def restore(file: Path) -> str:
    _migrate_if_needed()
    with _alone():
        backups.restore(file)
    return f"Restored {file}."


def rotate_key() -> str:
    _prepare()
    with _alone():
        # With the embedded database no other process has the old keys loaded. Otherwise the operator adds the key.
        if not settings.POSTGRESQL and not settings.KEYS_FROM_ENVIRONMENT:
            settings.ENCRYPTION_KEYS.insert(0, datafolder.new_key())
            datafolder.save_keys(settings.DATA_DIR, settings.ENCRYPTION_KEYS)
        elif len(settings.ENCRYPTION_KEYS) == 1:
            raise CommandError("Put a new key first in REVIEW_KEYS, keep the old one after it, and restart.")
        count = rotation.reencrypt()
    return f"Values now encrypted with the first key: {count}. The other keys are needed only for earlier backups."


def reset_key() -> str:
    with suppress(InvalidToken):  # a migration that reads the files can only run once they are erased
        _migrate_if_needed()
    with _alone():
        count = rotation.erase_unreadable()
    _migrate_if_needed()
    startup.verify()
    return f"Unreadable values erased: {count}. Reports, decisions and the audit log are kept."


def _user(email: str) -> User:
    _prepare()
    user = User.objects.filter(email=email.lower()).first()
    if user is None:
        raise CommandError(f"{email} has no account. Make one with `nebula-review admin create-user`.")
    return user


def _active_user(email: str) -> User:
    user = _user(email)
    if not user.is_active:
        raise CommandError(f"{email} is disabled. Run `nebula-review admin enable-user` first.")
    return user


def _prepare() -> None:
    """The embedded database looks after itself. When to migrate PostgreSQL is the operator's choice."""
    if connection.vendor == "sqlite":
        _migrate_if_needed()
    startup.verify()


def _migrate_if_needed() -> None:
    if startup.needs_migrating():
        with _alone():
            startup.migrate()


def _alone() -> AbstractContextManager[None]:
    return nullcontext() if settings.POSTGRESQL else datafolder.lock(settings.DATA_DIR)
