"""One settings module for every way of running. docs/settings.md lists the variables."""

from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from csp.constants import NONE, SELF

from nebula_review.core.keys import load_keys

django_stubs_ext.monkeypatch()
env = environ.FileAwareEnv()

PACKAGE = Path(__file__).resolve().parent
INSTALLED = (PACKAGE / "_assets").is_dir()
ASSETS = PACKAGE / "_assets" if INSTALLED else PACKAGE.parent
MIB = 1024 * 1024

DATA_DIR = Path(env.str("NEBULA_REVIEW_DATA", "~/.nebula-review" if INSTALLED else str(ASSETS / ".data"))).expanduser()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

ENCRYPTION_KEYS: list[str] = env.list("NEBULA_REVIEW_KEYS", default=[]) or load_keys(DATA_DIR)
SECRET_KEY, *SECRET_KEY_FALLBACKS = (f"signing:{key}" for key in ENCRYPTION_KEYS)

DEBUG = False
PUBLIC_URL: str = env.str("NEBULA_REVIEW_PUBLIC_URL", "http://127.0.0.1:8000").rstrip("/")
ALLOWED_HOSTS = [urlsplit(PUBLIC_URL).hostname, "localhost", "127.0.0.1"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

INSTALLED_APPS = [
    "nebula_review.core",
    "nebula_review.accounts",
    "nebula_review.projects",
    "nebula_review.reviews",
    "nebula_review.deploys",
    "nebula_review.api",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "template_partials",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "nebula_review.urls"
WSGI_APPLICATION = "nebula_review.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["nebula_review.core.templatetags.icons", "template_partials.templatetags.partials"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
TIME_ZONE = "UTC"
USE_I18N = False

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url() | {"CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_DIR / "db.sqlite3",
            "OPTIONS": {
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
                # SQLite has no row locks. Taking the write lock at BEGIN stands in for select_for_update.
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
            },
        }
    }

# The database is the truth and the broker a doorbell: a dispatch fails fast, and the sweeper repeats it.
REDIS_URL: str = env.str("REDIS_URL", "")
CELERY_BROKER_URL = REDIS_URL or "memory://"
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"max_retries": 0, "socket_timeout": 1, "socket_connect_timeout": 1} if REDIS_URL else {"polling_interval": 0.01}
)
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "accounts:sign_in"
LOGIN_REDIRECT_URL = "/"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}

# A folder upload is thousands of small files. Kept in memory, none holds a file descriptor.
DATA_UPLOAD_MAX_NUMBER_FILES = 5_100
FILE_UPLOAD_MAX_MEMORY_SIZE = 40 * MIB
RATE_LIMITS = {
    "uploads": env.int("NEBULA_REVIEW_UPLOADS_PER_MINUTE", 120),
    "webhooks": env.int("NEBULA_REVIEW_WEBHOOKS_PER_MINUTE", 600),
}

EMAIL_ENABLED = bool(env.str("EMAIL_URL", ""))
globals().update(env.email_url("EMAIL_URL") if EMAIL_ENABLED else {})
EMAIL_TIMEOUT = 5
DEFAULT_FROM_EMAIL = env.str("NEBULA_REVIEW_EMAIL_FROM", f"nebula-review@{urlsplit(PUBLIC_URL).hostname}")
CHAT_WEBHOOK_URL: str = env.str("NEBULA_REVIEW_CHAT_WEBHOOK_URL", "")
