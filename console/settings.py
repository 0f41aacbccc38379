"""Django and Celery settings, all driven by HEDGEROW_* variables. docs/operate/settings.md lists them."""

import os
from pathlib import Path

import django_stubs_ext
from django.core.exceptions import ImproperlyConfigured

from console import environment as env

django_stubs_ext.monkeypatch()

# A wheel carries templates/ and static/ inside this package; a checkout has them at its top level.
_PACKAGE = Path(__file__).resolve().parent
ASSETS_DIR = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent
DATA_DIR = env.data_dir()

DEBUG = env.flag("DEBUG")
SECRET_KEY = env.text("SECRET_KEY") or env.secret_key(DATA_DIR)
HEDGEROW_ENCRYPTION_KEYS = env.encryption_keys(DATA_DIR)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.items("ALLOWED_HOSTS")]

HEDGEROW_TRUSTED_PROXIES = env.networks("TRUSTED_PROXIES")
_PUBLIC_URL = env.public_url()
HEDGEROW_PUBLIC_URL = _PUBLIC_URL.geturl()
# What the links in messages start with. `serve` tells its workers where it listens.
HEDGEROW_LINK_BASE = HEDGEROW_PUBLIC_URL or os.environ.get("HEDGEROW_SERVED_AT", "http://127.0.0.1:8000")
if _PUBLIC_URL.hostname:
    ALLOWED_HOSTS.append(_PUBLIC_URL.hostname)
    CSRF_TRUSTED_ORIGINS = [_PUBLIC_URL.geturl()]
if _PUBLIC_URL.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _PUBLIC_URL.netloc
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]  # Probes do not come through the proxy.
    SECURE_HSTS_SECONDS = env.number("HSTS_SECONDS", 365 * 24 * 60 * 60)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "console",
    "units",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_ace",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "lucide",
    "rest_framework",
]

MIDDLEWARE = [
    "console.runtime.proxy.TrustedProxyMiddleware",
    "console.runtime.requests.RequestRecordMiddleware",
    "console.runtime.deadline.DeadlineMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "console.web.core.middleware.SecurityPolicyMiddleware",
    "console.common.uploads.UploadPathsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "console.web.access.sign_on.LapseMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

ROOT_URLCONF = "console.urls"
WSGI_APPLICATION = "console.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "console.web.core.templatetags",
                "console.web.delivery.freezes",
                "console.web.delivery.steps",
                "console.web.policy.gates",
                "console.web.releases.health",
                "console.web.runs.curl",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "console.web.access.sign_in.ways_in",
            ],
        },
    }
]

# Served straight from the packages, so that no install needs a collectstatic step.
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True

DATABASES = {"default": env.database(DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "units.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

HEDGEROW_PASSWORDS = env.flag("PASSWORDS", default=True)
HEDGEROW_SIGN_IN_SECONDS = env.seconds("SIGN_IN_SECONDS", 900)
HEDGEROW_OIDC_ISSUER = env.oidc_issuer()
HEDGEROW_OIDC_CLIENT_ID = env.text("OIDC_CLIENT_ID")
HEDGEROW_OIDC_CLIENT_SECRET = env.text("OIDC_CLIENT_SECRET")
HEDGEROW_OIDC_GROUPS_CLAIM = env.text("OIDC_GROUPS_CLAIM", "groups")
HEDGEROW_OIDC_SCOPES = env.text("OIDC_SCOPES").replace(",", " ").split()
HEDGEROW_OIDC_LAPSE_SECONDS = env.seconds("OIDC_LAPSE_SECONDS", 7 * 24 * 60 * 60)
HEDGEROW_OIDC_TIMEOUT_SECONDS = env.seconds("OIDC_TIMEOUT_SECONDS", 10)

LOGIN_URL = "web:sign-in"
LOGIN_REDIRECT_URL = "web:home"
LOGOUT_REDIRECT_URL = "web:sign-in"
CSRF_FAILURE_VIEW = "console.web.core.errors.csrf_failure"

TIME_ZONE = "UTC"
USE_I18N = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "console.api.core.authentication.BearerAuthentication",
        "console.api.core.authentication.BrowserAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_THROTTLE_CLASSES": ["console.api.core.throttle.CallerThrottle"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "console.api.core.negotiation.OneFormat",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "console.api.core.problems.handle_exception",
    "UNICODE_JSON": False,  # Stored JSON may hold a lone surrogate, which only an escape can carry.
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Hedgerow API",
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN`. Errors are RFC 9457 problem documents.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "COMPONENT_SPLIT_PATCH": False,
    "POSTPROCESSING_HOOKS": ["console.api.core.schema.mend_nullable_json"],
}

HEDGEROW_WEB_PROCESSES = env.number("WEB_PROCESSES", 2)
HEDGEROW_WEB_THREADS = env.number("WEB_THREADS", 24)
HEDGEROW_REPLY_WAIT_SECONDS = env.seconds("REPLY_WAIT_SECONDS", 600)
HEDGEROW_FAILED_ATTEMPTS = env.number("FAILED_ATTEMPTS", 5)
HEDGEROW_FAILED_ATTEMPT_SECONDS = env.seconds("FAILED_ATTEMPT_SECONDS", 300)
HEDGEROW_ORGANIZATION_CREATORS = env.people("ORGANIZATION_CREATORS")
HEDGEROW_API_CALLS_PER_MINUTE = env.number("API_CALLS_PER_MINUTE", 12_000)
HEDGEROW_MAX_REQUEST_BYTES = DATA_UPLOAD_MAX_MEMORY_SIZE = env.number("MAX_REQUEST_BYTES", 128 * 2**20)
FILE_UPLOAD_MAX_MEMORY_SIZE = HEDGEROW_MAX_REQUEST_BYTES
HEDGEROW_MAX_REQUEST_SECONDS = env.seconds("MAX_REQUEST_SECONDS", 30)
HEDGEROW_MAX_UPLOAD_BYTES = env.number("MAX_UPLOAD_BYTES", 256 * 2**20)
HEDGEROW_MAX_UPLOAD_FILES = DATA_UPLOAD_MAX_NUMBER_FILES = env.number("MAX_UPLOAD_FILES", 20_000)
HEDGEROW_MAX_SETUP_SPACES = env.number("MAX_SETUP_SPACES", 100)

HEDGEROW_BATCH_UNITS = env.number("BATCH_UNITS", 500)
HEDGEROW_BATCH_BYTES = env.number("BATCH_BYTES", 4 * 2**20)
HEDGEROW_STAGED_BYTES = env.number("STAGED_BYTES", 128 * 2**20)
HEDGEROW_BATCH_SECONDS = env.seconds("BATCH_SECONDS", 2)
HEDGEROW_INTERACTIVE_UNITS = env.number("INTERACTIVE_UNITS", 20)
HEDGEROW_TARGET_WORKERS = env.number("TARGET_WORKERS", 1)
HEDGEROW_REPOSITORIES = DATA_DIR / "repositories"
HEDGEROW_LEASE_SECONDS = env.seconds("LEASE_SECONDS", 30)
HEDGEROW_STALL_SECONDS = env.seconds("STALL_SECONDS", 600)
HEDGEROW_MAX_ATTEMPTS = env.number("MAX_ATTEMPTS", 3)
HEDGEROW_SETTLE_SECONDS = env.seconds("SETTLE_SECONDS", 1)
HEDGEROW_SWEEP_SECONDS = env.seconds("SWEEP_SECONDS", 10)
HEDGEROW_HEALTH_SECONDS = env.seconds("HEALTH_SECONDS", 300)
HEDGEROW_RECOVERY_SECONDS = env.seconds("RECOVERY_SECONDS", 600)
HEDGEROW_KEEP_RESULTS_DAYS = env.days("KEEP_RESULTS_DAYS", 90)
HEDGEROW_KEEP_EVENTS_DAYS = env.days("KEEP_EVENTS_DAYS", 30)
HEDGEROW_METRICS_TOKEN = env.text("METRICS_TOKEN")

HEDGEROW_DELIVERY_SECONDS = env.seconds("DELIVERY_SECONDS", 10)
HEDGEROW_DELIVERY_RETRY_SECONDS = env.seconds("DELIVERY_RETRY_SECONDS", 5)
HEDGEROW_DELIVERY_ATTEMPTS = env.number("DELIVERY_ATTEMPTS", 80)
HEDGEROW_DELIVERY_THREADS = env.number("DELIVERY_THREADS", 64)
HEDGEROW_WEBHOOK_NETWORKS = env.networks("WEBHOOK_NETWORKS")
HEDGEROW_MAX_WEBHOOKS = env.number("MAX_WEBHOOKS", 50)
HEDGEROW_OLD_SECRET_SECONDS = env.seconds("OLD_SECRET_SECONDS", 24 * 60 * 60)

EMAIL_HOST = env.text("SMTP_HOST")
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = env.text("SMTP_USER"), env.text("SMTP_PASSWORD")
_SMTP_SECURITY = env.smtp_security()
EMAIL_USE_TLS, EMAIL_USE_SSL = _SMTP_SECURITY == "starttls", _SMTP_SECURITY == "tls"
EMAIL_PORT = env.port("SMTP_PORT", {"starttls": 587, "tls": 465, "none": 25}[_SMTP_SECURITY])
EMAIL_TIMEOUT = HEDGEROW_DELIVERY_SECONDS
DEFAULT_FROM_EMAIL = env.sender("MAIL_FROM", f"Hedgerow <hedgerow@{_PUBLIC_URL.hostname or 'localhost'}>")
HEDGEROW_MAIL_PAUSE_SECONDS = env.seconds("MAIL_PAUSE_SECONDS", 60)

CELERY_BROKER_URL = env.text("BROKER_URL", "filesystem://")
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, object] = {
    "socket_connect_timeout": 2,
    "socket_timeout": 10,
    # The sweeper makes up for lost messages. With this on, a worker whose ack fails never takes another message.
    "ack_emulation": False,
}
if CELERY_BROKER_URL == "filesystem://":
    CELERY_BROKER_URL += "localhost"  # Without a host name, kombu warns on every connection.
    CELERY_BROKER_TRANSPORT = "console.runtime.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"data_folder_in": str(DATA_DIR / "broker"), "polling_interval": 0.05}
elif not CELERY_BROKER_URL.startswith(("redis://", "rediss://", "redis+socket://")):
    raise ImproperlyConfigured("HEDGEROW_BROKER_URL must look like redis://HOST:PORT/NUMBER.")
elif CELERY_BROKER_URL.startswith("rediss://"):
    CELERY_BROKER_USE_SSL = env.broker_tls(CELERY_BROKER_URL)
CELERY_BROKER_CONNECTION_TIMEOUT = 2
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_DEFAULT_QUEUE = "interactive"
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_IGNORE_RESULT = True
# Celery would connect anew for each batch. `worker` drops a connection that is old or broken.
CELERY_DB_REUSE_MAX = 10**9
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False

# Libraries stay at WARNING: below it they log addresses and arguments.
_OWN_LOGS = {"level": env.choice("LOG_LEVEL", "warning", "info").upper()}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {
            "class": "logging.Formatter" if DEBUG else "console.runtime.logs.DiscreetFormatter",
            "format": "%(asctime)s %(levelname)s [%(process)d] %(name)s: %(message)s",
        },
        "json": {"class": "console.runtime.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": env.choice("LOG_FORMAT", "text", "json")}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "console": _OWN_LOGS,
        "units": _OWN_LOGS,
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},  # A refused request is the client's news, not the operator's.
    },
}
