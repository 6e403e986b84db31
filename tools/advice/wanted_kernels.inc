-- A test of a kernel's key: it is ?1, or ?1 is negative. SQLite can take a range into a view.
BETWEEN ?1 AND CASE WHEN ?1 < 0 THEN 9223372036854775807 ELSE ?1 END
