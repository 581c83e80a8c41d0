"""Repeats a history inside the database, since making 100,000 deploys for real takes minutes."""

from collections.abc import Mapping

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Max, Model

# For each table, the SQL of the columns that differ in the copy numbered `n`.
Tables = Mapping[type[Model], Mapping[str, str]]


@transaction.atomic
def repeat(tables: Tables, times: int) -> None:
    """Adds so many copies of every row. Keys among these tables lead to the same copy."""
    last = {model: model._default_manager.aggregate(last=Max("pk", default=0))["last"] for model in tables}
    quoted = connection.ops.quote_name
    with connection.cursor() as cursor:
        for model, changes in tables.items():
            columns = {}
            for field in model._meta.concrete_fields:
                counted_in = field.related_model or (model if field.primary_key else None)
                shift = f" + n * {last[counted_in]}" if counted_in in last else ""
                columns[quoted(field.column)] = changes.get(field.column, quoted(field.column) + shift)
            table = quoted(model._meta.db_table)
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(columns)}) "
                f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {times}) "
                f"SELECT {', '.join(columns.values())} FROM copies CROSS JOIN {table}"
            )
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables)):
            cursor.execute(statement)
