// Statements that have semicolons inside, or that look like comments. Each list runs in its order on an empty database.

export const MYSQL_STATEMENTS = [
  "CREATE TABLE spans (id INT, qty INT, begin INT, end INT)",
  "/*!50001 CREATE VIEW stocked AS SELECT id FROM spans WHERE qty > 0 */",
  "/*!50003 CREATE*/ /*!50017 DEFINER=CURRENT_USER()*/ /*!50003 TRIGGER one_more BEFORE UPDATE ON spans FOR EACH ROW BEGIN SET NEW.qty = NEW.qty + 1; SET NEW.end = 1; END */",
  "CREATE TRIGGER no_negative BEFORE INSERT ON spans FOR EACH ROW IF NEW.qty < 0 THEN SET NEW.qty = 0; ELSEIF (NEW.qty > 9) THEN SET NEW.qty = IF(NEW.id, 9, 8); END IF",
  "CREATE PROCEDURE a() BEGIN DECLARE begin INT; DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END; DROP TABLE IF EXISTS gone; SELECT begin, end FROM spans; END",
  "CREATE PROCEDURE b(n INT) again: LOOP SET n = n - 1; IF n < 0 THEN LEAVE again; END IF; END LOOP again",
  "CREATE PROCEDURE c(n INT) WHILE n > 0 DO REPEAT SET n = n - length(REPEAT('a', 2)); UNTIL n < 5 END REPEAT; END WHILE",
  "CREATE PROCEDURE d(n INT) CASE n WHEN 1 THEN IF CASE WHEN IF(n, 1, 0) THEN 1 END THEN SELECT end FROM spans; END IF; ELSE SELECT 2; END CASE",
  "CREATE FUNCTION e(n INT) RETURNS INT DETERMINISTIC RETURN CASE WHEN n THEN IF(n, 1, 2) ELSE 3 END",
  "CREATE EVENT f ON SCHEDULE EVERY 1 DAY DISABLE DO BEGIN DELETE FROM spans; DELETE FROM spans; END",
  "ALTER EVENT f DO BEGIN SELECT 1; SELECT 2; END",
  "BEGIN NOT ATOMIC DECLARE n INT; SET n = 1; END",
  "IF (SELECT count(*) FROM spans) = 0 THEN INSERT INTO spans (id, qty) VALUES (1, -5); END IF",
  "FOR i IN 2..3 DO INSERT INTO spans (id, qty) VALUES (i, 20); END FOR",
];

export const POSTGRES_STATEMENTS = [
  "CREATE TABLE asked (v int)",
  "CREATE TABLE heard (v int, begin int)",
  "CREATE RULE twice AS ON INSERT TO asked DO ALSO (INSERT INTO heard VALUES (1); INSERT INTO heard VALUES (2))",
  "CREATE FUNCTION first_begin() RETURNS int RETURN (SELECT min(begin) FROM heard)",
  "CREATE FUNCTION sign_of(begin int) RETURNS int BEGIN ATOMIC SELECT 1 AS end; SELECT CASE WHEN begin > 0 THEN 1 END; END",
  "DO $x$ BEGIN INSERT INTO asked VALUES (1); END $x$",
];
