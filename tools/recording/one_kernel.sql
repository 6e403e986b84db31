-- The kernels that a verb's argument matches, with what tells them apart.
SELECT kernel_id, name AS kernel, NULL AS _label, registers,
       coalesce((SELECT '[' || (grid_x * grid_y * grid_z) || 'x' || (block_x * block_y * block_z) || ']'
                 FROM shapes s WHERE s.kernel_key = k.kernel_key ORDER BY launches DESC), '') AS _hint
FROM kernels k WHERE kernel_key IN chosen ORDER BY name, kernel_id LIMIT 9;
