CREATE TABLE account(name TEXT PRIMARY KEY, branch INTEGER, balance INTEGER) WITHOUT ROWID;
WITH RECURSIVE counter(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM counter WHERE i < 150000)
INSERT INTO account SELECT 'a' || (i * 48271 % 1000003), i % 200, i * 31 % 5000 FROM counter;
CREATE INDEX by_branch ON account(branch, balance);
UPDATE account SET balance = balance + branch WHERE balance % 3 = 0;
DELETE FROM account WHERE balance % 7 = 0;
SELECT max(running) FROM (
    SELECT sum(balance) OVER (PARTITION BY branch ORDER BY name) AS running FROM account);
SELECT count(DISTINCT substr(upper(name), 1, 5)) FROM account;
