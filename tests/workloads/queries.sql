CREATE TABLE item(id INTEGER PRIMARY KEY, kind INTEGER, name TEXT, price REAL);
WITH RECURSIVE counter(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM counter WHERE i < 300000)
INSERT INTO item SELECT i, i * 7919 % 1000, printf('item-%x', i * 2654435761 % 1000003), i % 977 / 7.0
FROM counter;
CREATE INDEX by_name ON item(name);
SELECT count(*), sum(total) FROM (SELECT kind, sum(price) AS total FROM item GROUP BY kind);
SELECT count(*) FROM item AS a JOIN item AS b ON a.name = b.name;
SELECT count(*) FROM item WHERE name LIKE '%a%b%';
