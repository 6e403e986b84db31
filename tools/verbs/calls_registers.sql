-- Each kernel's reachable callees, by registers.
-- Under -rdc a kernel gets as many registers as its largest callee, whether that runs or not.
SELECT kernel_id, k.name AS kernel, NULL AS _label, k.registers AS kernel_registers,
       coalesce((SELECT hint FROM namesakes n WHERE n.kernel_key = k.kernel_key), '') AS _hint,
       f.name AS callee, NULL AS _callee, max(f.registers) AS registers,
       max(frame_bytes) AS frame_bytes
FROM functions f JOIN kernels k USING (kernel_key)
WHERE function_no AND f.registers IS NOT NULL AND kernel_key IN chosen
GROUP BY kernel_key, f.name
ORDER BY k.registers DESC, k.name, kernel_id, max(f.registers) DESC, f.name;
