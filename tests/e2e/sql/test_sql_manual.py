"""The example of docs/sql.md."""

from runners.databases import PASSWORD


def test_totalling_orders(shown, postgres, monkeypatch):
    (example,) = shown
    postgres.execute("CREATE TABLE orders (id int PRIMARY KEY, customer text, amount int)")
    postgres.execute("INSERT INTO orders VALUES (1, 'ann', 5), (2, 'bo', 6), (3, 'ann', 7)")
    postgres.execute("CREATE TABLE totals (customer text PRIMARY KEY, amount bigint)")
    postgres.execute("INSERT INTO totals VALUES ('ann', 1)")
    url = postgres.url.replace(f":{PASSWORD}", "")

    monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    example.replace("postgresql://reports@db.internal/shop", url).run()
    assert sorted(postgres.execute("SELECT * FROM totals")) == [("ann", 12), ("bo", 6)]
