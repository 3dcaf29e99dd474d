-- SPDX-License-Identifier: GPL-2.0
-- Training: a shop.
PRAGMA temp_store = MEMORY;
PRAGMA cache_size = -200000;
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT UNIQUE, city TEXT, credit REAL);
CREATE TABLE product(id INTEGER PRIMARY KEY, title TEXT, price REAL);
CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INT, product INT, amount INT, note TEXT);
CREATE INDEX sale_by_customer ON sale(customer, amount);

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
INSERT INTO customer
SELECT i, printf('customer %d', i * 7919 % 50021), 'city ' || (i % 311), i % 1000 / 4.0 FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
INSERT INTO product SELECT i, 'product ' || hex(i * 31), i % 700 / 7.0 FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000)
INSERT INTO sale
SELECT i, i * 104729 % 50000 + 1, i * 613 % 5000 + 1, i % 9 + 1, 'note ' || (i * 17 % 9973) FROM n;
CREATE INDEX sale_by_note ON sale(note);

SELECT city, count(*), round(sum(amount * price)) FROM sale
JOIN customer ON customer.id = sale.customer JOIN product ON product.id = sale.product
GROUP BY city ORDER BY 3 DESC LIMIT 5;
SELECT count(DISTINCT note), max(length(note)) FROM sale WHERE note LIKE '%1_3%' OR amount = 2;
SELECT name FROM customer
WHERE (SELECT sum(amount) FROM sale WHERE customer = customer.id) > 31 ORDER BY name LIMIT 5;
SELECT product, avg(amount), min(note) FROM sale GROUP BY product ORDER BY 2, 3, 1 LIMIT 5;
SELECT count(*) FROM sale WHERE customer IN (SELECT id FROM customer WHERE credit BETWEEN 9 AND 99);
UPDATE sale SET amount = amount + 1, note = upper(substr(note, 3)) WHERE id % 4 = 0;
UPDATE customer SET credit = CASE WHEN credit > 100 THEN credit / 2 ELSE credit + 1 END;
DELETE FROM sale WHERE product % 5 = 0;
SELECT count(*), sum(amount) FROM sale LEFT JOIN customer ON name = 'customer ' || sale.customer
WHERE city IS NOT NULL;
