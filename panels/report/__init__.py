"""The page that `bench --report` writes: one file, with no script and no link."""
