-- Makes the table `namesakes`: the kernels that share a name, as an autotuner's candidates do, each
-- as it was launched most. Its `hint` tells one from the others of its name: [8w 16K 64r] has warps
-- in a block, shared memory and registers, and [4096x128] blocks and threads.
CREATE TEMP TABLE IF NOT EXISTS namesakes (
    kernel_key INTEGER PRIMARY KEY, family, warps, shared_bytes, registers, blocks, hint,
    are_tuned -- The kernels of its family differ in warps, shared memory or registers.
);
WITH launched AS (
    SELECT k.kernel_key, family, registers, max(launches),
           static_shared_bytes + coalesce(dynamic_shared_bytes, 0) AS shared_bytes,
           block_x * block_y * block_z AS threads, (block_x * block_y * block_z + 31) / 32 AS warps,
           grid_x * grid_y * grid_z AS blocks
    FROM (SELECT kernel_key, registers, static_shared_bytes,
                 min(kernel_key) OVER (PARTITION BY name) AS family,
                 count(*) OVER (PARTITION BY name) AS members
          FROM kernels
          WHERE kernel_key IN (SELECT kernel_key FROM shapes WHERE +run_id IN shipped_runs)) k
    CROSS JOIN shapes s ON s.kernel_key = k.kernel_key
    WHERE members > 1 AND +run_id IN shipped_runs
    GROUP BY k.kernel_key
), described AS (
    SELECT *, blocks || 'x' || threads AS grid,
           trim(coalesce(warps || 'w ', '')
                || coalesce(CASE WHEN shared_bytes > 0 AND shared_bytes % 1024 = 0
                                 THEN (shared_bytes / 1024) || 'K ' ELSE shared_bytes || 'B ' END, '')
                || coalesce(registers || 'r', '')) AS traits
    FROM launched
), compared AS (
    SELECT *, count(*) OVER (PARTITION BY family) AS members,
           count(*) OVER (PARTITION BY family, traits) AS alike,
           count(*) OVER (PARTITION BY family, traits, grid) AS same
    FROM described
)
INSERT OR REPLACE INTO namesakes
SELECT kernel_key, family, warps, shared_bytes, registers, blocks,
       '[' || CASE WHEN alike = members THEN grid
                   WHEN same < alike THEN traits || coalesce(' ' || grid, '') ELSE traits END || ']',
       alike < members
FROM compared;
