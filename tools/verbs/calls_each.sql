-- Makes `listed`, with a row for each row of the table `calls`.
CREATE TEMP VIEW listed AS
SELECT *, NULL AS _most_calls, NULL AS _spread, NULL AS _slowest FROM calls;
