"""The one settings module. Environment variables alone choose between the embedded and production parts."""

from datetime import timedelta
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.utils.translation import gettext_lazy

from grainqc.home import ensure_home, read_or_create_secret

env = environ.Env()

HOME = ensure_home()
PACKAGE = Path(__file__).parent
# A wheel carries the templates and static files inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

DEBUG = env.bool("GRAINQC_DEBUG", default=False)
SECRET_KEY = env.str("GRAINQC_SECRET_KEY", default="") or read_or_create_secret(HOME / "secret-key")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("GRAINQC_HOSTS", default=[])]
SITE_URL = env.str("GRAINQC_URL", default="").rstrip("/")  # the address that people type
if SITE_URL:
    ALLOWED_HOSTS.append(urlsplit(SITE_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
BEHIND_TLS = SITE_URL.startswith("https://")
if BEHIND_TLS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(SITE_URL).netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]  # health checks do not come through the proxy
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains and browsers' preload lists is up to the domain's owner, at the proxy.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
    AXES_CLIENT_IP_CALLABLE = "grainqc.accounts.authentication.client_ip_behind_proxy"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_filters",
    "django_htmx",
    "django_tables2",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "lucide",
    "rest_framework",
    "simple_history",
    "grainqc.common",
    "grainqc.accounts",
    "grainqc.jobs",
    "grainqc.samples",
    "grainqc.captures",
    "grainqc.arrivals",
    "grainqc.calibrations",
    "grainqc.results",
    "grainqc.results_table",
    "grainqc.certificates",
    "grainqc.reports",
    "grainqc.workbench",
    "grainqc.backups",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "grainqc.common.middleware.BadRequestMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "grainqc.accounts.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "simple_history.middleware.HistoryRequestMiddleware",
    "grainqc.samples.middleware.lab_middleware",
    "grainqc.common.resubmission.SubmitOnceMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "grainqc.urls"
WSGI_APPLICATION = "grainqc.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "grainqc.common.templatetags.formatting",
                "lucide.templatetags.lucide",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "grainqc.workbench.context_processors.navigation",
            ],
        },
    }
]
FORM_RENDERER = "grainqc.common.forms.FormRenderer"
DJANGO_TABLES2_TEMPLATE = "common/table.html"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static", ("plotly", str(files("plotly") / "package_data"))]
FILTERS_EMPTY_CHOICE_LABEL = gettext_lazy("All")
WHITENOISE_USE_FINDERS = True  # nothing to collect, so nothing to go stale after an upgrade

if env.str("DATABASE_URL", default=""):
    DATABASES = {"default": env.db("DATABASE_URL")}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "lab.sqlite3"}}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A deferred transaction that later needs to write fails at once instead of waiting for the lock.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL",
    }
else:  # without a timeout, a request waits minutes for an unreachable server
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

BROKER_FILE = HOME / "broker.sqlite3"
REDIS_URL = env.str("REDIS_URL", default="")
HEARTBEAT_S = env.float("GRAINQC_HEARTBEAT_S", default=2)
SILENCE_S = env.float("GRAINQC_SILENCE_S", default=40)

EMAIL_URL = env.str("EMAIL_URL", default="")
if EMAIL_URL:
    vars().update(env.email_url_config(EMAIL_URL))
else:  # Django would try a server on this machine
    EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
DEFAULT_FROM_EMAIL = env.str("GRAINQC_EMAIL_FROM", default="") or "GrainQC <grainqc@localhost>"
EMAIL_TIMEOUT = 10

# Even small uploads stream to the file store's disk, because the readers take paths.
FILE_UPLOAD_HANDLERS = ["grainqc.common.storage.HashingUploadHandler"]
FILE_UPLOAD_TEMP_DIR = HOME / "tmp"
MAX_UPLOAD_BYTES = 64 * 10**9
DATA_UPLOAD_MAX_NUMBER_FILES = 500
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
PASSWORD_RESET_TIMEOUT = 3600
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"

AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # a bench computer is shared by the whole shift
AXES_USERNAME_CALLABLE = "grainqc.accounts.authentication.lockout_username"
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_RESET_ON_SUCCESS = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:", "blob:"],
        "style-src": ["'self'", "'unsafe-inline'"],  # Plotly styles its charts inline
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

LANGUAGE_CODE = "en-gb"
TIME_ZONE = "UTC"  # pages and periods follow the zone in the lab's settings

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "grainqc.accounts.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["grainqc.common.roles.HasRole"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": [
        "django_filters.rest_framework.DjangoFilterBackend",
        "grainqc.common.search.WordSearchFilter",
        "rest_framework.filters.OrderingFilter",
    ],
    "DEFAULT_PAGINATION_CLASS": "grainqc.common.pagination.BoundedPagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "grainqc.common.errors.api_exception_handler",
    "COERCE_DECIMAL_TO_STRING": False,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "GrainQC",
    "VERSION": "1",
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "SWAGGER_UI_DIST": "SIDECAR",
    # A deep link would sit inside a button, which screen readers cannot present.
    "SWAGGER_UI_SETTINGS": {"deepLinking": False, "docExpansion": "none", "defaultModelsExpandDepth": -1},
    "POSTPROCESSING_HOOKS": [],  # choices stay inline: several records have a `status` or `role` of their own
}

# Lab sheets may hold spectra, which only a later app can store.
SPECTRA_IMPORTER = "grainqc.captures.services.spectra_import.SheetSpectra"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": env.str("GRAINQC_LOG_LEVEL", default="WARNING")},
    "loggers": {"django.request": {"level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}
