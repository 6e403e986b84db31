-- Indexes for the temporary tables that comparison.c stores.
CREATE INDEX temp.before_by_key ON before (kernel_key);
CREATE INDEX temp.after_by_key ON after (kernel_key);
CREATE INDEX temp.before_causes_by_key ON before_causes (kernel_key);
CREATE INDEX temp.after_causes_by_key ON after_causes (kernel_key);
CREATE INDEX temp.pairs_by_key ON pairs (after_key);
CREATE INDEX temp.before_skipped_by_symbol ON before_skipped (mangled_name);
CREATE INDEX temp.before_blocks_by_key ON before_blocks (kernel_key);
CREATE INDEX temp.after_blocks_by_key ON after_blocks (kernel_key);
