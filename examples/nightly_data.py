"""Make up the input of the nightly report in a folder: five days of a shop's orders.

New York's clocks go forward on the third day, 9 March 2031.
"""

import csv
import datetime
import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

ORDERS, CUSTOMERS, PRODUCTS, SHOPS, CITIES, DAYS = 20_000, 3000, 500, 40, 12, 5
CATEGORIES = ["books", "clothes", "food", "games", "garden", "music", "tools", "toys"]
REGIONS = [("americas", "USD", 1000), ("asia", "SGD", 740), ("europe", "EUR", 1080)]
START = datetime.datetime(2031, 3, 7, tzinfo=datetime.timezone.utc)
DAY_MINUTES = 24 * 60

Row = Sequence[object]


def minute(number: int) -> str:
    return (START + datetime.timedelta(minutes=number)).isoformat(" ")


def order_log(chance: random.Random) -> Iterator[Row]:
    histories = [["new", "paid"]] * 8 + [["new"], ["new", "paid", "cancelled"]]
    for order in range(ORDERS):
        placed = chance.randrange(DAYS * DAY_MINUTES)
        parties = chance.randrange(CUSTOMERS), chance.randrange(SHOPS)
        for step, status in enumerate(chance.choice(histories)):
            yield order, *parties, minute(placed), minute(placed + 5 * step), status


def make(folder: Path) -> None:
    def write(name: str, header: str, rows: Iterable[Row]) -> None:
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header.split(), *rows])

    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(0)
    below, lines = chance.randrange, range(3 * ORDERS)
    header = "order_id customer_id shop_id placed_at changed_at status"
    write("order_log", header, order_log(chance))
    # One product is in a third of all lines.
    products = [below(PRODUCTS) if below(3) else 7 for _ in lines]
    write(
        "order_lines",
        "line_id order_id product_id quantity",
        ((n, below(ORDERS), products[n], below(1, 5)) for n in lines),
    )
    write("refunds", "line_id", ([n] for n in lines if not below(30)))
    write(
        "products",
        "product_id category_id price_cents",
        ((n, below(len(CATEGORIES)), below(99, 9999)) for n in range(PRODUCTS)),
    )
    write("categories", "category_id category", enumerate(CATEGORIES))
    write("customers", "customer_id is_staff", ((n, n % 50 == 0) for n in range(CUSTOMERS)))
    write("shops", "shop_id city_id", ((n, n % CITIES) for n in range(SHOPS)))
    write("cities", "city_id region_id", ((n, n % len(REGIONS)) for n in range(CITIES)))
    write("regions", "region_id region currency", ((n, *r[:2]) for n, r in enumerate(REGIONS)))
    write(
        "rates",
        "currency valid_from usd_per_1000",
        (
            (currency, minute(day * DAY_MINUTES), rate if currency == "USD" else rate + below(20))
            for _, currency, rate in REGIONS
            for day in range(DAYS)
        ),
    )
    write(
        "offers",
        "offer_category_id starts ends percent_off",
        ((n, minute(1000 * n), minute(1000 * n + 2000), 10 + n) for n in range(5)),
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} FOLDER")
    make(Path(sys.argv[1]))
