# Two tables whose keys repeat, are null, or lack a partner, and one with no rows.
statement ok
CREATE TABLE l (k INT, a TEXT, v INT);
INSERT INTO l VALUES (1, 'one', 10), (2, 'two', 20), (2, 'deux', 25), (3, 'three', NULL),
    (NULL, 'null', 50)

statement ok
CREATE TABLE r (k INT, b TEXT, w INT);
INSERT INTO r VALUES (2, 'zwei', 22), (2, 'dos', 5), (3, 'drei', 30), (4, 'vier', NULL),
    (NULL, 'nichts', 1)

statement ok
CREATE TABLE vacant (k INT, z INT)

statement ok
CREATE TABLE sales (id INT, shop TEXT, item TEXT, day DATE, n INT, price DECIMAL(6,2));
INSERT INTO sales VALUES
    (1, 'north', 'pen', '2031-01-01', 3, 1.50), (2, 'north', 'ink', '2031-01-01', 1, 12.00),
    (3, 'north', 'pen', '2031-01-03', 3, 1.75), (4, 'north', 'pad', '2031-01-07', NULL, 4.00),
    (5, 'south', 'pen', '2031-01-02', 7, 1.50), (6, 'south', 'ink', '2031-01-02', 2, NULL),
    (7, 'south', NULL, '2031-01-05', 7, 0.25), (8, NULL, 'pen', NULL, 5, 1.60)

statement ok
CREATE TABLE floats (id INT, x DOUBLE);
INSERT INTO floats VALUES (1, '0.0'), (2, '-0.0'), (3, 'nan'), (4, '-nan'), (5, 'inf'), (6, NULL),
    (7, 1.5)
