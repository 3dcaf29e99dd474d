-- SPDX-License-Identifier: GPL-2.0
-- Timed: a web log, with other tables and queries than those of the training.
PRAGMA temp_store = MEMORY;
PRAGMA cache_size = -200000;
CREATE TABLE page(id INTEGER PRIMARY KEY, path TEXT, section INT);
CREATE UNIQUE INDEX page_by_path ON page(path);
CREATE TABLE visit(at INT, host TEXT, page INT, status INT, bytes INT);
CREATE INDEX visit_by_page ON visit(page);

WITH RECURSIVE k(v) AS (VALUES (0) UNION ALL SELECT v + 1 FROM k LIMIT 8000)
INSERT INTO page SELECT v, '/docs/' || (v % 40) || '/' || (v * 37 % 8009) || '.html', v % 40
FROM k;
WITH RECURSIVE k(v) AS (VALUES (0) UNION ALL SELECT v + 1 FROM k LIMIT 120000)
INSERT INTO visit SELECT 1000000 + v * 3, printf('host-%d.%d', v * 13 % 251, v % 7), v * v % 7993,
	CASE v % 23 WHEN 0 THEN 404 WHEN 1 THEN 500 ELSE 200 END, v * 7717 % 65536 FROM k;
CREATE INDEX visit_by_host ON visit(host, at);

SELECT section, sum(bytes), count(DISTINCT host) FROM visit JOIN page ON page.id = visit.page
WHERE status = 200 GROUP BY section ORDER BY 2 DESC LIMIT 3;
SELECT host, max(at) - min(at) AS span FROM visit GROUP BY host ORDER BY span DESC, host LIMIT 3;
SELECT count(*) FROM page WHERE path LIKE '%/1%7.html'
AND EXISTS (SELECT 1 FROM visit WHERE page = page.id AND status <> 200);
SELECT count(*) FROM visit AS a
WHERE (SELECT min(at) FROM visit WHERE host = a.host AND at > a.at) - a.at < 6000;
UPDATE visit SET page = page / 2, bytes = bytes + length(host) WHERE bytes < 12000;
DELETE FROM visit WHERE status >= 400 OR at % 11 = 0;
SELECT at / 3600 AS hour, round(avg(bytes)) FROM visit GROUP BY hour ORDER BY 2, 1 LIMIT 3;
