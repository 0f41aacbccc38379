"""The product's settings on a scratch data folder, so that tests never touch anyone's real data."""

import atexit
import os
import shutil
import tempfile

os.environ["HEDGEROW_DATA_DIR"] = tempfile.mkdtemp(prefix="hedgerow-tests-")
atexit.register(shutil.rmtree, os.environ["HEDGEROW_DATA_DIR"], ignore_errors=True)

from console.settings import *  # noqa: F403
from console.settings import DATA_DIR, DATABASES

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, as in production: SQLite's in-memory databases lock differently between threads.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
HEDGEROW_SETTLE_SECONDS = 0  # `drain` works off a new trigger's check at once.
WHITENOISE_AUTOREFRESH = True  # Otherwise every test client indexes all static files.
