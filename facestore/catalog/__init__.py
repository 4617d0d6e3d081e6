"""All the SQL, as plain functions of a `Database` or of its connection. Only this package imports apsw."""
