"""Run InvenioRDM, the software behind Zenodo, on a free loopback port and with no other service.

    python3.11 -m venv invenio && invenio/bin/pip install -r tests/exchange/invenio-requirements.txt
    invenio/bin/python tests/exchange/invenio_server.py

When it is ready it prints a line of JSON: its `url`, a `token`, and the `cramped_token` of an account whose drafts hold
little. It stops when its standard input closes, and takes its records with it. It finds nothing in a search, registers
no DOI, and runs no background job; the rest of the REST API is the real one.
"""

import gc
import json
import logging
import os
import secrets
import sys
import tempfile
import threading
import warnings
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

GB = 10**9
CRAMPED_BYTES = 150_000
#: The vocabulary entries that records may use, by the vocabulary's name and the type of its ids.
VOCABULARIES = {
    ("resourcetypes", "rsrct"): {
        "dataset": {"type": "dataset", "subtype": "", "datacite_general": "Dataset", "datacite_type": ""}
    },
    ("licenses", "lic"): {
        name: {"scheme": "spdx", "url": f"https://spdx.org/licenses/{name}"} for name in ("cc-by-4.0", "cc0-1.0")
    },
}


def as_on_zenodo():
    from invenio_rdm_records.services.request_policies import QuotaIncreasePolicy

    return {
        **dict.fromkeys(("RDM_FILES_DEFAULT_QUOTA_SIZE", "RDM_FILES_DEFAULT_MAX_FILE_SIZE"), 50 * GB),
        "RDM_FILES_DEFAULT_MAX_ADDITIONAL_QUOTA_SIZE": 150 * GB,
        "RDM_IMMEDIATE_QUOTA_INCREASE_ENABLED": True,
        "RDM_IMMEDIATE_QUOTA_INCREASE_POLICIES": [QuotaIncreasePolicy()],
        "RDM_ALLOW_METADATA_ONLY_RECORDS": False,
        "RDM_ALLOW_RESTRICTED_RECORDS": False,
        "RECORDS_RESOURCES_ALLOW_EMPTY_FILES": False,
        "FILES_REST_ALLOW_RANGE_REQUESTS": True,
        "MAX_CONTENT_LENGTH": None,
        "DATACITE_ENABLED": True,
        "DATACITE_FORMAT": "{prefix}/zenodo.{id}",
        "DATACITE_PREFIX": "10.5072",
    }


def without_services(folder):
    """SQLite for PostgreSQL, memory for Redis and RabbitMQ, and stand-ins for OpenSearch and DataCite."""
    import opensearchpy
    from invenio_communities.cache.cache import IdentityCache
    from invenio_rdm_records.services.pids.providers import DataCiteClient

    nothing_found = {
        "took": 0,
        "timed_out": False,
        "_shards": {"successful": 1, "total": 1},
        "hits": {"total": {"relation": "eq", "value": 0}, "hits": []},
        "aggregations": {},
        "count": 0,
        "items": [],
    }

    class NoSearch(opensearchpy.Connection):
        def perform_request(self, *arguments, **options):
            return 200, {}, json.dumps(nothing_found)

    DataCiteClient.api = mock.Mock()
    identities = mock.create_autospec(IdentityCache, instance=True)
    identities.get.return_value = None
    in_memory = ("BROKER_URL", "CELERY_BROKER_URL", "QUEUES_BROKER_URL", "RATELIMIT_STORAGE_URI")
    return {
        **dict.fromkeys(in_memory, "memory://"),
        **dict.fromkeys(("DATACITE_USERNAME", "DATACITE_PASSWORD"), "none"),
        "ACCOUNTS_SESSION_REDIS_URL": None,
        "CACHE_TYPE": "SimpleCache",
        "CELERY_RESULT_BACKEND": "cache+memory://",
        "COMMUNITIES_IDENTITIES_CACHE_HANDLER": lambda app: identities,
        "MAIL_SUPPRESS_SEND": True,
        "RATELIMIT_ENABLED": False,
        "SEARCH_CLIENT_CONFIG": {"connection_class": NoSearch},
        "SQLALCHEMY_DATABASE_URI": f"sqlite:///{folder / 'records.db'}",
        "SQLALCHEMY_ENGINE_OPTIONS": {},
    }


def on_loopback(url):
    return {
        "APP_DEFAULT_SECURE_HEADERS": {"content_security_policy": None, "force_https": False},
        "SECRET_KEY": secrets.token_hex(),
        "SITE_API_URL": f"{url}/api",
        "SITE_UI_URL": url,
        "TRUSTED_HOSTS": ["127.0.0.1"],
    }


def furnish(folder):
    """Make the tables, the place for files and the vocabularies."""
    from invenio_access.permissions import system_identity
    from invenio_db import db
    from invenio_files_rest.models import Location
    from invenio_vocabularies.proxies import current_service

    db.create_all()
    db.session.add(Location(name="files", uri=str(folder / "files"), default=True))
    db.session.commit()
    for (vocabulary, id_type), entries in VOCABULARIES.items():
        current_service.create_type(system_identity, vocabulary, id_type)
        for name, props in entries.items():
            entry = {"type": vocabulary, "id": name, "title": {"en": name}, "props": props, "tags": ["depositable"]}
            current_service.create(system_identity, entry)


def open_account(name, quota=None):
    """Give the token of a new account."""
    from invenio_accounts.proxies import current_datastore
    from invenio_db import db
    from invenio_oauth2server.models import Token
    from invenio_rdm_records.records.models import RDMUserQuota

    user = current_datastore.create_user(email=f"{name}@example.org", confirmed_at=datetime.now(UTC), active=True)
    db.session.commit()
    if quota:
        db.session.add(RDMUserQuota(user_id=user.id, quota_size=quota, max_file_size=50 * GB))
    token = Token.create_personal(name, user.id, scopes=[]).access_token
    db.session.commit()
    return token


def serve(folder):
    os.environ["INVENIO_INSTANCE_PATH"] = str(folder)
    # All that the start makes stays for good, so the garbage collector need not search it.
    gc.disable()
    from invenio_app.factory import create_api
    from werkzeug import exceptions, serving
    from werkzeug.middleware.dispatcher import DispatcherMiddleware

    # The application must know its address, so the port is taken first.
    server = serving.make_server("127.0.0.1", 0, None)
    url = f"http://127.0.0.1:{server.port}"
    api = create_api(**as_on_zenodo(), **without_services(folder), **on_loopback(url))
    server.app = DispatcherMiddleware(exceptions.NotFound(), {"/api": api})
    with api.app_context():
        furnish(folder)
        tokens = {"token": open_account("owner"), "cramped_token": open_account("cramped", CRAMPED_BYTES)}
    gc.freeze()
    gc.enable()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(json.dumps({"url": url, **tokens}), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory(prefix="invenio-") as home:
        serve(Path(home))
