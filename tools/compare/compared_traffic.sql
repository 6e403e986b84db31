-- The executed counts of each pair, as far as the two recordings measured the same thing.
--
-- The counters miss the instruction of a generic access, though not its sectors, and give no causes.
-- SASS metrics do not see into printf and malloc. So two kernels are "alike" if SASS metrics counted
-- the same share of their launches, or if one has no local access, which is 0 by any collector.
-- Otherwise the counters' figures are compared if both have them, and else only the sectors.
CREATE TEMP TABLE traffic AS
SELECT after_key, before_key, are_alike, are_counted,
       -- One time is undisturbed, and the other from a launch that a collector may have stretched.
       a.mean_ns + b.mean_ns IS NOT NULL AND a.is_time_marked <> b.is_time_marked AS are_timed_unlike,
       CASE WHEN are_alike THEN b.local_accesses WHEN have_counters THEN b.counter_accesses END AS accesses_before,
       CASE WHEN are_alike THEN a.local_accesses WHEN have_counters THEN a.counter_accesses END AS accesses_after,
       CASE WHEN have_counters AND NOT are_alike THEN b.counter_sectors
            WHEN are_alike OR NOT (a.calls_system OR b.calls_system) THEN b.local_sectors END AS sectors_before,
       CASE WHEN have_counters AND NOT are_alike THEN a.counter_sectors
            WHEN are_alike OR NOT (a.calls_system OR b.calls_system) THEN a.local_sectors END AS sectors_after
FROM (SELECT after_key, before_key,
             coalesce(abs(a.sass_share - b.sass_share) < 1e-9 OR NOT a.may_use_local OR NOT b.may_use_local, 0)
                 AS are_alike,
             a.sass_share + b.sass_share IS NOT NULL AS are_counted,
             a.counter_sectors + b.counter_sectors IS NOT NULL AS have_counters
      FROM pairs JOIN before b ON b.kernel_key = before_key JOIN after a ON a.kernel_key = after_key)
JOIN before b ON b.kernel_key = before_key JOIN after a ON a.kernel_key = after_key;
CREATE INDEX temp.traffic_by_key ON traffic (after_key);
