-- Revenue by local day, region and category: each region's three best categories, and the totals.

-- The log has a row for each change to an order. The latest is the order as it stands.
CREATE VIEW orders AS
FROM read_csv($folder || '/order_log.csv')
QUALIFY row_number() OVER (PARTITION BY order_id ORDER BY changed_at DESC) = 1;

CREATE VIEW sales AS
SELECT (placed_at AT TIME ZONE $zone)::DATE AS day, region, category, customer_id,
    quantity * price_cents * (100 - coalesce(percent_off, 0)) * usd_per_1000 * 0.0000001 AS usd
FROM orders
JOIN read_csv($folder || '/order_lines.csv') order_lines USING (order_id)
JOIN read_csv($folder || '/products.csv') products USING (product_id)
JOIN read_csv($folder || '/categories.csv') categories USING (category_id)
JOIN read_csv($folder || '/customers.csv') customers USING (customer_id)
JOIN read_csv($folder || '/shops.csv') shops USING (shop_id)
JOIN read_csv($folder || '/cities.csv') cities USING (city_id)
JOIN read_csv($folder || '/regions.csv') regions USING (region_id)
ASOF JOIN read_csv($folder || '/rates.csv') rates
    ON rates.currency = regions.currency AND placed_at >= valid_from
LEFT JOIN read_csv($folder || '/offers.csv') offers
    ON offer_category_id = category_id AND placed_at BETWEEN starts AND ends
ANTI JOIN read_csv($folder || '/refunds.csv') refunds USING (line_id)
WHERE status = 'paid' AND NOT is_staff;

SELECT day, region, category, round(sum(usd), 2) AS revenue,
    count(DISTINCT customer_id) AS customers
FROM sales
WHERE day >= $since
GROUP BY day, ROLLUP (region, category)
QUALIFY category IS NULL
    OR rank() OVER (PARTITION BY day, region, category IS NULL ORDER BY revenue DESC) <= 3
ORDER BY day, region NULLS LAST, category IS NULL, revenue DESC, category;
