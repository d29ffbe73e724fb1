"""The databases, each reached through its own Python client to check Tiebeam against."""

import contextlib
import dataclasses
import sqlite3
import urllib.parse
import uuid
from pathlib import Path

import psycopg
import pymysql
import pytest

import support
from runners import databases


@dataclasses.dataclass
class Database:
    kind: str
    url: str
    connection: object

    def execute(self, statement, *params):
        """Parameters are written %s. Returns the rows, if there are any."""
        cursor = self.connection.cursor()
        if self.kind == "sqlite":
            statement = statement.replace("%s", "?")
        cursor.execute(statement, *([params] if params else []))
        return list(cursor.fetchall()) if cursor.description else None

    def table(self, columns, rows=()):
        """Creates a table under a new name, and returns that."""
        name = f"t{uuid.uuid4().hex}"
        self.execute(f"CREATE TABLE {name} ({columns})")
        if rows := list(rows):
            one = "(" + ", ".join(["%s"] * len(rows[0])) + ")"
            values = [value for row in rows for value in row]
            self.execute(f"INSERT INTO {name} VALUES {', '.join([one] * len(rows))}", *values)
        return name

    def count(self, table):
        return self.execute(f"SELECT count(*) FROM {table}")[0][0]

    def tables(self):
        if self.kind == "sqlite":
            return {name for (name,) in self.execute("SELECT name FROM sqlite_master")}
        return {
            name for (name,) in self.execute("SELECT table_name FROM information_schema.tables")
        }

    def staged(self):
        """The names of write_sql's staging tables or files."""
        if self.kind == "sqlite":
            folder = Path(self.url.removeprefix("sqlite:///")).parent
            return {path.name.rpartition("-")[2] for path in folder.glob("*-tiebeam_staging_*")}
        return {name for name in self.tables() if name.startswith("tiebeam_staging_")}


@pytest.fixture(scope="session")
def postgres():
    programs = databases.postgres_programs() or support.missing("PostgreSQL is not installed")
    with databases.postgres(programs) as url, psycopg.connect(url, autocommit=True) as connection:
        yield Database("postgres", url, connection)


def connect_to_mysql(url, **options):
    parts = urllib.parse.urlsplit(url)
    login = {"user": parts.username, "password": parts.password, "database": "tests"}
    return pymysql.connect(
        host=parts.hostname, port=parts.port, autocommit=True, **login, **options
    )


@pytest.fixture(scope="session")
def mariadb():
    program = databases.mariadb_program() or support.missing("MariaDB is not installed")
    with databases.mariadb(program) as url, connect_to_mysql(url) as connection:
        yield Database("mariadb", url, connection)


@pytest.fixture(scope="session")
def mysql():
    program = databases.mysql_program() or support.missing("MySQL needs micromamba")
    with (
        databases.mysql(program) as url,
        connect_to_mysql(url, ssl={"check_hostname": False}) as db,
    ):
        yield Database("mysql", url, db)


@pytest.fixture
def sqlite(tmp_path):
    path = tmp_path / "test ?%41.db"
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        yield Database("sqlite", f"sqlite:///{path}", connection)


@pytest.fixture(params=["postgres", "mariadb", "mysql", "sqlite"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgres", "mariadb", "mysql"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["mariadb", "mysql"])
def any_mysql(request):
    return request.getfixturevalue(request.param)
