-- What the verbs' queries share.
CREATE TEMP TABLE chosen (kernel_key INTEGER PRIMARY KEY);
