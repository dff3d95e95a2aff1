"""One reader for each kind of product export. Each gives rows that `catalogue.to_items` finishes."""
