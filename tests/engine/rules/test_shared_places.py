"""Databases and buckets that staging shares with production, however they are named."""

import json

import pytest

from tests.support.engine import findings, read, review

CONFIGS = ["compose.yaml", "staging=staging.yaml"]


def files(production, staging):
    def config(variables):
        web = {"image": "team/shop", "command": "gunicorn shop.wsgi", "environment": variables}
        return json.dumps({"services": {"web": web, "db": {"image": "postgres:17"}, "minio": {"image": "minio/minio"}}})

    return {"compose.yaml": config(production), "staging.yaml": config(staging)}


def shared(production, staging=None):
    report = review(files(production, staging or production), CONFIGS)
    return [finding["severity"] for finding in findings(report, "environments-share-backend")]


STRINGS = [
    "host={host} port=5432 dbname={name} user=app password={password}",
    "password = '{password} two' dbname = {name} host = {host}",
    "jdbc:postgresql://{host}:5432/{name}?user=app&password={password}&ssl=true",
    "jdbc:mysql://app:{password}@{host}/{name}",
    "jdbc:sqlserver://{host}:1433;password={{{password};two}};databaseName={name}",
    "jdbc:oracle:thin:app/{password}@//{host}:1521/{name}",
    "sqlserver://{host};database={name};user=app;password={password}",
    "mysql:host={host};dbname={name};password={password}",
    "pgsql:host={host} dbname={name} password={password}",
    "Server=tcp:{host},1433;Initial Catalog={name};User Id=app;Password=two {password};",
    "Host={host};Uid=app;Pwd={password};Database={name}",
    "Driver={{ODBC Driver 18}};Server={host};Database={name};PWD={password}",
    "app:{password}@tcp({host}:3306)/{name}?parseTime=true",
]


def dsn(template, host="db.example.com", name="shop", password="quartzowl"):
    return template.format(host=host, name=name, password=password)


@pytest.mark.parametrize("variable", ["DSN", "DATABASE_URL"])
@pytest.mark.parametrize("template", STRINGS)
def test_a_connection_string_is_compared_by_its_server_and_database(template, variable):
    live = {variable: dsn(template)}
    assert shared(live, {variable: dsn(template, password="marblefox")}) == ["error"]
    assert shared(live, {variable: dsn(template, name="shop_staging")}) == []
    assert shared(live, {variable: dsn(template, host="test.example.com")}) == []
    assert shared({variable: dsn(template, host="db")}) == []


@pytest.mark.parametrize("template", STRINGS)
def test_the_password_of_a_connection_string_is_nowhere(template):
    given = files(*[{"DSN": dsn(template)}] * 2)
    model = read(given, CONFIGS)
    shown = json.dumps(review(given, CONFIGS)) + repr(model.workloads) + "".join(model.sources.copy().values())
    assert "db.example.com" in shown
    assert "quartzowl" not in shown


@pytest.mark.parametrize(
    "staging",
    [
        {"DSN": "host=db.example.com dbname=shop"},
        {"PGHOST": "db.example.com", "PGDATABASE": "shop"},
        {"WORDPRESS_DB_HOST": "db.example.com:5432", "WORDPRESS_DB_NAME": "shop"},
        {"RDS_HOSTNAME": "db.example.com", "RDS_DB_NAME": "shop"},
        {"POSTGRES_SERVER": "db.example.com", "POSTGRES_DB": "shop"},
    ],
)
def test_two_forms_can_name_one_database(staging):
    assert shared({"DATABASE_URL": "postgres://db.example.com/shop"}, staging) == ["error"]


@pytest.mark.parametrize(
    "variables",
    [
        {"DSN": "host=/var/run/postgresql dbname=shop"},
        {"PGHOST": "/var/run/postgresql", "PGDATABASE": "shop"},
        {"DSN": r"Server=.\SQLEXPRESS;Database=shop"},
        {"DSN": "jdbc:sqlite:/data/shop.db"},
        {"REPORTS": "https://reports.example.com/?database=shop"},
        {"SMTP_HOST": "mail.example.com", "SMTP_NAME": "shop"},
        {"LEGACY_DB_HOST": "db.example.com"},
    ],
)
def test_equal_text_that_names_no_shared_database(variables):
    assert shared(variables) == []


def test_another_schema_is_another_place():
    url = "jdbc:postgresql://db.example.com/shop?currentSchema="
    assert shared({"DSN": url + "live"}, {"DSN": url + "staging"}) == []


@pytest.mark.parametrize(
    "name", ["AWS_BUCKET", "AWS_STORAGE_BUCKET_NAME", "S3_BUCKET", "GS_BUCKET_NAME", "S3_BUCKET_UPLOADS", "BUCKET"]
)
def test_one_bucket_is_a_warning(name):
    assert shared({name: "shop-media"}) == ["warning"]
    assert shared({name: "shop-media"}, {name: "shop-media-staging"}) == []


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ({"AWS_ENDPOINT": "https://fra1.digitaloceanspaces.com"}, []),
        ({"AWS_LOCATION": "staging"}, []),
        ({"S3_PREFIX": "${STAGE}"}, []),
        ({"FILESYSTEM_DISK": "local"}, []),
        ({"USE_S3": "False"}, []),
        ({"AWS_S3_ENDPOINT_URL": "https://s3.eu-west-1.amazonaws.com"}, ["warning"]),
        ({"AWS_SQS_PREFIX": "staging", "AWS_USE_PATH_STYLE_ENDPOINT": "false"}, ["warning"]),
    ],
)
def test_what_keeps_two_users_of_a_bucket_apart(extra, expected):
    assert shared({"AWS_BUCKET": "shop-media"}, {"AWS_BUCKET": "shop-media", **extra}) == expected


@pytest.mark.parametrize(
    "variables",
    [
        {"AWS_BUCKET": "media", "AWS_ENDPOINT": "http://minio:9000"},
        {"AWS_BUCKET": "media", "AWS_ENDPOINT": "http://minio:9000", "AWS_USE_PATH_STYLE_ENDPOINT": "true"},
        {"S3_BUCKET": "media", "S3_ENDPOINT": "${ENDPOINT}"},
        {"S3_BUCKET": "media", "S3_LOCAL_STACK": "http://localhost:4566"},
        {"MINIO_BUCKET": "media"},
        {"S3_BUCKET": "your-bucket"},
        {"S3_BUCKET_REGION": "eu-west-1"},
        {"INFLUXDB_BUCKET": "metrics"},
        {"BITBUCKET_WORKSPACE": "shop"},
    ],
)
def test_equal_text_that_names_no_shared_bucket(variables):
    assert shared(variables) == []


SQS = "https://sqs.eu-west-1.amazonaws.com/123456789012"
SUPABASE = "postgres://postgres.{}:quartzowl@aws-0-eu-west-1.pooler.supabase.com:6543/postgres"


@pytest.mark.parametrize(
    ("name", "live", "staging", "expected"),
    [
        ("ORDERS_QUEUE_URL", f"{SQS}/orders", f"{SQS}/orders", ["error"]),
        ("ORDERS_QUEUE_URL", f"{SQS}/orders", f"{SQS}/orders-staging", []),
        ("SQS_PREFIX", SQS, SQS, []),
        ("RABBITMQ_HOST", "mq.example.com", "mq.example.com", ["error"]),
        ("DB", "postgres://db.example.com/shop", "postgres://db.example.com:6432/shop", ["error"]),
        ("DB", "postgres://db.example.com/shop", "postgres://db.example.com:5433/shop", []),
        ("DB", "mongodb://a.example.com,b.example.com/shop", "mongodb://b.example.com,a.example.com/shop", ["error"]),
        ("DB", "postgres://a@/shop?host=/cloudsql/p:r:i", "postgres://b@/shop?host=/cloudsql/p:r:i", ["error"]),
        ("DB", "postgres://a@/shop?host=/run/postgresql", "postgres://a@/shop?host=/run/postgresql", []),
        ("DB", "postgres://db.example.com/shop?schema=live", "postgres://db.example.com/shop?schema=staging", []),
        ("DB", "postgres://db.example.com/shop?schema=public", "postgres://db.example.com/shop", ["error"]),
        ("DB", SUPABASE.format("live"), SUPABASE.format("live"), ["error"]),
        ("DB", SUPABASE.format("live"), SUPABASE.format("staging"), []),
    ],
)
def test_addresses_that_differ_in_text_or_in_place(name, live, staging, expected):
    assert shared({name: live}, {name: staging}) == expected


def test_another_virtual_host_is_another_queue():
    assert shared({"RABBITMQ_HOST": "mq.example.com"}, {"RABBITMQ_HOST": "mq.example.com", "RABBITMQ_VHOST": "b"}) == []
