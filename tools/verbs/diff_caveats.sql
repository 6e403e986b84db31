-- What the comparison leaves out, a sentence a row.
SELECT count(*) || CASE count(*) WHEN 1 THEN ' kernel was' ELSE ' kernels were' END
       || ' counted by different collectors, so only what both measured is compared' AS sentence
FROM traffic WHERE are_counted AND NOT are_alike GROUP BY NULL
UNION ALL
SELECT count(*) || CASE count(*) WHEN 1 THEN ' kernel was' ELSE ' kernels were' END
       || ' timed undisturbed in only one recording, so those times are not compared'
FROM traffic WHERE are_timed_unlike GROUP BY NULL
UNION ALL
SELECT count(*) || CASE count(*) WHEN 1 THEN ' kernel is' ELSE ' kernels are' END
       || ' device-linked in only one recording, and the link can add registers, stack and callees'
FROM traffic JOIN before b ON b.kernel_key = before_key JOIN after a ON a.kernel_key = after_key
WHERE a.is_linked <> b.is_linked GROUP BY NULL
UNION ALL
SELECT 'the ' || side || ' recording lacks what inspect skipped, which may show here as ' || status
FROM (SELECT 'earlier' AS side, 'added' AS status WHERE EXISTS (SELECT 1 FROM before_skipped)
      UNION ALL SELECT 'later', 'removed' WHERE EXISTS (SELECT 1 FROM after_skipped));
