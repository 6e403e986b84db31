-- A row if the two recordings hold code for no architecture in common.
SELECT (SELECT max(architecture) FROM before) AS earlier, (SELECT max(architecture) FROM after) AS later
WHERE earlier AND later
  AND NOT EXISTS (SELECT architecture FROM before WHERE architecture INTERSECT SELECT architecture FROM after);
