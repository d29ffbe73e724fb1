-- Revenue by local day, region and category: each region's three best categories, and the totals.
CREATE MACRO source(name) AS TABLE FROM read_csv($folder || '/' || name || '.csv');

-- The log has a row for each change to an order. The latest is the order as it stands.
CREATE VIEW orders AS
FROM source('order_log')
QUALIFY row_number() OVER (PARTITION BY order_id ORDER BY changed_at DESC) = 1;

CREATE VIEW sales AS
SELECT (placed_at AT TIME ZONE $zone)::DATE AS day, region, category, customer_id,
    quantity * price_cents * (100 - coalesce(percent_off, 0)) * usd_per_1000 * 0.0000001 AS usd
FROM orders
JOIN source('order_lines') USING (order_id)
JOIN source('products') USING (product_id)
JOIN source('categories') USING (category_id)
JOIN source('customers') USING (customer_id)
JOIN source('shops') USING (shop_id)
JOIN source('cities') USING (city_id)
JOIN source('regions') r USING (region_id)
ASOF JOIN source('rates') x ON x.currency = r.currency AND placed_at >= valid_from
LEFT JOIN source('offers') ON offer_category_id = category_id AND placed_at BETWEEN starts AND ends
ANTI JOIN source('refunds') USING (line_id)
WHERE status = 'paid' AND NOT is_staff;

SELECT day, region, category, round(sum(usd), 2) AS revenue,
    count(DISTINCT customer_id) AS customers
FROM sales
WHERE day >= $since
GROUP BY day, ROLLUP (region, category)
QUALIFY category IS NULL
    OR rank() OVER (PARTITION BY day, region, category IS NULL ORDER BY revenue DESC) <= 3
ORDER BY day, region NULLS LAST, category IS NULL, revenue DESC, category;
