"""Manages the roles and databases of a PostgreSQL server."""

from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg.rows import dict_row
from psycopg.sql import SQL, Composed, Identifier

from units.providers.plugin import (
    Attribute,
    Checked,
    CheckFailure,
    Diff,
    IdentityAttribute,
    IdentitySpec,
    Json,
    Listed,
    Outcome,
    OutcomeUnknownError,
    Provider,
    ProviderError,
    Query,
    ResourceType,
    Setting,
    resolve,
)

NAME = {"name": IdentityAttribute(required_for_import=True)}


class Named(ResourceType["PostgreSQL"]):
    select: str
    keyword: str

    def check(self, inputs: Json) -> Checked:
        # PostgreSQL would cut a longer name short, and the object could not be found again.
        if not 0 < len(inputs["name"].encode()) < 64 or "\0" in inputs["name"]:
            return Checked(failures=[CheckFailure("name", "must have 1 to 63 bytes, none of them NUL")])
        return Checked()

    def diff(self, id_: str, olds: Json, news: Json) -> Diff:
        return Diff(olds != news, replaces=["name"], stables=["oid"] if id_ == news["name"] else [])

    def identify(self, inputs: Json) -> Json:
        return {"name": inputs["name"]}

    def read(self, id_: str, identity: Json | None) -> Outcome | None:
        name = identity["name"] if identity else id_
        rows = self.provider.run(SQL("SELECT * FROM ({}) AS o WHERE name = %s").format(SQL(self.select)), name)
        return Outcome(name, rows[0], {"name": name}) if rows else None

    def change(self, statement: Composed, name: str) -> Outcome:
        self.provider.run(statement)
        try:
            outcome = self.read(name, None)
        except ProviderError as error:
            raise OutcomeUnknownError(str(error)) from None
        if outcome is None:
            raise ProviderError("it was dropped meanwhile")
        return outcome

    def delete(self, id_: str, props: Json) -> None:
        self.provider.run(SQL("DROP {} IF EXISTS {}").format(SQL(self.keyword), Identifier(id_)))

    def list(self, config: Json, query: Query) -> Iterator[Listed]:
        page = SQL("SELECT * FROM ({}) AS o WHERE name > %s AND starts_with(name, %s) ORDER BY name LIMIT 100")
        last = ""
        while rows := self.provider.run(page.format(SQL(self.select)), last, config["prefix"]):
            yield from (Listed({"name": row["name"]}, row["name"], row) for row in rows)
            last = rows[-1]["name"]


class Role(Named):
    name = "postgresql.example/v1/Role"
    keyword = "ROLE"
    select = "SELECT rolname AS name, rolcanlogin AS login, oid FROM pg_roles WHERE rolname !~ '^pg_'"
    attributes = {
        "name": Attribute(required=True),
        "login": Attribute("bool", optional=True, default=False),
        "password": Attribute(optional=True, write_only=True),
        "oid": Attribute("int", computed=True),
    }
    identity = IdentitySpec(NAME, version=1, upgraders={0: lambda old: {"name": old["rolname"]}})
    list_config = {"prefix": Attribute(optional=True, default="")}

    def create(self, inputs: Json) -> Outcome:
        return self._write("CREATE", inputs)

    def update(self, id_: str, olds: Json, news: Json) -> Outcome:
        return self._write("ALTER", news)

    def _write(self, verb: str, inputs: Json) -> Outcome:
        login = SQL("LOGIN" if inputs["login"] else "NOLOGIN")
        statement = SQL("{} ROLE {} {}").format(SQL(verb), Identifier(inputs["name"]), login)
        if "password" in inputs:
            statement += SQL(" PASSWORD {}").format(inputs["password"])
        return self.change(statement, inputs["name"])


class Database(Named):
    name = "postgresql.example/v1/Database"
    keyword = "DATABASE"
    select = "SELECT datname AS name, pg_get_userbyid(datdba) AS owner, oid FROM pg_database WHERE NOT datistemplate"
    attributes = {
        "name": Attribute(required=True),
        "owner": Attribute(optional=True, computed=True),
        "oid": Attribute("int", computed=True),
    }
    identity = IdentitySpec(NAME)
    list_config = Role.list_config

    def depends_on(self, inputs: Json, other_type: str, other_inputs: Json) -> bool:
        return other_type == Role.name and other_inputs["name"] == inputs.get("owner")

    def create(self, inputs: Json) -> Outcome:
        statement = SQL("CREATE DATABASE {}").format(Identifier(inputs["name"]))
        if "owner" in inputs:
            statement += SQL(" OWNER {}").format(Identifier(inputs["owner"]))
        return self.change(statement, inputs["name"])

    def update(self, id_: str, olds: Json, news: Json) -> Outcome:
        return self.change(SQL("ALTER DATABASE {} OWNER TO {}").format(Identifier(id_), Identifier(news["owner"])), id_)


class PostgreSQL(Provider):
    name = "PostgreSQL"
    version = "1.0.0"
    resource_types = (Role, Database)
    config_fields = (
        Setting("Host", required=True, repoints=True),
        Setting("Port", kind="int", default=5432, repoints=True),
    )
    credential_fields = (Setting("Username", required=True, secret=False), Setting("Password"))

    def test_connection(self) -> str:
        return str(self.run("SELECT version()")[0]["version"])

    def run(self, statement: str | Composed, *values: str) -> list[dict[str, Any]]:
        try:
            with psycopg.connect(
                host=self.config["Host"],
                hostaddr=resolve(self.config["Host"])[0],
                port=self.config["Port"],
                dbname="postgres",
                user=self.credentials["Username"],
                password=self.credentials.get("Password"),
                connect_timeout=10,
                autocommit=True,
                row_factory=dict_row,
            ) as connection:
                cursor = connection.execute(statement, values or None)
                return cursor.fetchall() if cursor.description else []
        except psycopg.Error as error:
            # Without an answer from the server, the statement may have run.
            failure = ProviderError if error.sqlstate else OutcomeUnknownError
            raise failure(self.scrub(error.diag.message_primary or str(error))) from None
