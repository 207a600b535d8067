"""Sources in which a sample is not one file: it is several files, or part of one."""
